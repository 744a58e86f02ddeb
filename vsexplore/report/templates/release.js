"use strict";
const form = document.querySelector("form");
const problem = document.querySelector("#problem");
const nearest = document.querySelector("#nearest");
const examples = [...document.querySelectorAll(".card")].map(card => ({
  id: card.id,
  name: card.querySelector(".name").textContent,
  decision: card.dataset.decision,
  word: card.querySelector(".decision").textContent,
  cells: [...card.querySelectorAll("dd")],
  reasons: [...card.querySelectorAll(".reasons li")].map(reason => reason.textContent),
}));
const labels = [...document.querySelector(".card").querySelectorAll("dt")].map(label => label.textContent);

// What the reader entered in a field: an amount or a choice, as the cells have them. Or nothing.
function entry(field) {
  const [input, select] = [field.querySelector("input"), field.querySelector("select")];
  const column = Number(field.dataset.column);
  const known = { column, spread: Number(field.dataset.spread), middle: middleOf(column) };
  if (select?.value) return [{ ...known, choice: select.value, text: select.selectedOptions[0].text }];
  if (!input?.value) return [];
  const amount = input.valueAsNumber;
  const text = amount.toLocaleString("en", { maximumFractionDigits: 12, useGrouping: "min2" });
  return [{ ...known, amount, text }];
}

function middleOf(column) {
  const amounts = examples.flatMap(each => each.cells[column].dataset.amount ?? []).map(Number);
  amounts.sort((a, b) => a - b);
  return (amounts[(amounts.length - 1) >> 1] + amounts[amounts.length >> 1]) / 2 || 0;
}

// The squared distance in one column. A code or a gap sits at the middle amount, and one step aside.
function gap(own, other) {
  if (!own.spread) return own.choice === other.choice ? 0 : 1;
  const along = ((own.amount ?? own.middle) - (other.amount ?? own.middle)) / own.spread;
  const aside = own.choice === other.choice ? 0 : ("choice" in own) + ("choice" in other);
  return along ** 2 + aside;
}

function nearestOf(decision, entries) {
  const distance = ({ cells }) => entries.reduce((sum, own) => sum + gap(own, cells[own.column].dataset), 0);
  const some = examples.filter(each => each.decision === decision);
  return some.reduce((best, each) => (distance(each) < distance(best) ? each : best));
}

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function compare(entries, found) {
  const table = nearest.querySelector("table");
  table.replaceChildren();
  const refusal = found.find(each => each.reasons.length);
  nearest.querySelector("#why").textContent = refusal ? `${refusal.name} was refused for: ${refusal.reasons.join("; ")}.` : "";
  const headings = table.createTHead().insertRow();
  add(headings, "th", { scope: "col", textContent: "You" });
  for (const { id, name, decision, word } of found) {
    const heading = add(headings, "th", { scope: "col", textContent: `${word} ` });
    heading.dataset.decision = decision;
    add(heading, "a", { href: `#${id}`, textContent: name });
  }
  const entered = new Map(entries.map(own => [own.column, own.text]));
  for (const column of new Set([...entered.keys(), ...labels.keys()])) {
    // Each label has a line of its own, so that three columns fit on a phone.
    const group = table.createTBody();
    add(group.insertRow(), "th", { scope: "rowgroup", colSpan: found.length + 1, textContent: labels[column] });
    const line = group.insertRow();
    add(line, "td", { textContent: entered.get(column) ?? "–" });
    for (const { cells } of found) add(line, "td", { textContent: cells[column].textContent });
  }
}

form.addEventListener("submit", event => {
  event.preventDefault();
  const entries = [...form.querySelectorAll(".field")].flatMap(entry);
  problem.textContent = entries.length ? "" : "Enter at least one figure.";
  nearest.hidden = !entries.length;
  if (!entries.length) return;
  const decisions = [...new Set(examples.map(each => each.decision))];
  compare(entries, decisions.map(decision => nearestOf(decision, entries)));
  nearest.querySelector("h3").focus();
  nearest.scrollIntoView();
});

form.addEventListener("input", ({ target }) => {
  // A field holds a number or a choice, never both.
  for (const other of target.closest(".field").querySelectorAll("input, select")) {
    if (other !== target && target.value) other.value = "";
  }
  nearest.hidden = true;
});
// The browser cannot point to a mistyped number that is folded away.
form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
form.addEventListener("reset", () => {
  nearest.hidden = true;
  problem.textContent = "";
});
document.querySelector("#finder").hidden = false;
