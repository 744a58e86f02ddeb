const headings = [...document.querySelectorAll("#examples th")];
const lines = document.querySelector("#examples tbody");
const words = new Intl.Collator(undefined, { numeric: true });

headings.forEach((heading, column) => heading.addEventListener("click", () => {
  const way = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const numbers = (a, b) => a - b || isNaN(a) - isNaN(b) || words.compare(a, b);  // a code has a name
  const compare = heading.className === "n" ? numbers : words.compare;
  headings.forEach(other => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", way > 0 ? "ascending" : "descending");
  const sorted = [...lines.rows].sort((...pair) => {
    const [a, b] = pair.map(line => line.cells[column].textContent);
    return (a === "") - (b === "") || way * compare(a, b);  // empty cells go last
  });
  lines.append(...sorted);
}));
