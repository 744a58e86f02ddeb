"""Reading a page without a browser."""

import re
from html.parser import HTMLParser


class Page(HTMLParser):
    """Its tags, its links, and its text outside styles and scripts."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(re.sub(r"(<(style|script)>).*?(</\2>)", r"\1\3", html, flags=re.DOTALL))
        self.text = re.sub(r"\s+", " ", self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.text += " " * (tag in ("dd", "dt", "td", "th", "li", "option"))

    def handle_data(self, data):
        self.text += data


def first_screen(html):
    """The report's answers and facts, by heading. The decision is under "answer"."""
    top = html.partition('id="answers"')[2].partition('<p class="quiet">')[0]
    answer = re.search(r'<div class="box.*?</div>', top, re.DOTALL)[0]
    lines = re.findall(r"<dt>(.*?)</dt><dd>(.*?)</dd>", top)
    return {Page(name).text: Page(text).text for name, text in [("answer", answer), *lines]}


def numbers(text):
    return [float(found.replace(",", "")) for found in re.findall(r"-?\d+(?:[,.]\d+)*", text)]
