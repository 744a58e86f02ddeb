"use strict";
{% include "release.numbers.js" %}

const form = document.querySelector("form");
const fields = [...form.querySelectorAll(".field")];
const problem = document.querySelector("#problem");
const nearest = document.querySelector("#nearest");
const examples = [...document.querySelectorAll(".card")].map(card => ({
  id: card.id,
  name: card.querySelector(".name").textContent,
  decision: card.dataset.decision,
  word: card.querySelector(".decision").textContent,
  cells: [...card.querySelectorAll("dd")],
  reasons: card.querySelector(".reasons"),
}));
const labels = [...document.querySelector(".card").querySelectorAll("dt")].map(label => label.textContent);
const spreads = new Map(fields.map(({ dataset }) => [Number(dataset.column), Number(dataset.spread)]));
const middles = labels.map((_, column) => middleOf(column));

function middleOf(column) {
  const amounts = examples.flatMap(each => each.cells[column].dataset.amount ?? []).map(Number);
  amounts.sort((a, b) => a - b);
  return (amounts[(amounts.length - 1) >> 1] + amounts[amounts.length >> 1]) / 2 || 0;
}

// What the reader entered in a field: an amount or a choice, as the cells have them, or a problem.
function entry(field) {
  const [input, select] = [field.querySelector("input"), field.querySelector("select")];
  const column = Number(field.dataset.column);
  const cells = examples.map(each => each.cells[column]);
  if (select?.value) {
    const same = cells.find(cell => cell.dataset.choice === select.value);
    const chosen = { column, choice: select.value, amount: same?.dataset.amount, text: select.selectedOptions[0].text };
    // In place of a number, it is a code like any other. Else it is equally far from all.
    return same ? chosen : { ...chosen, isUnknown: !input, warning: "No example is like you in this." };
  }
  const typed = input?.value.trim();
  if (!typed) return undefined;
  const { amount, problem } = readNumber(typed, labels[column], input.dataset.sample);
  if (problem) return { column, problem };
  const text = (amount + 0).toLocaleString("en", { maximumFractionDigits: 12, useGrouping: "min2" });
  const reading = Number(typed) === amount || typed === text ? "" : `Read as ${text}.`;
  return { column, amount, text, reading, warning: outOfRange(amount, text, input.dataset) };
}

function outOfRange(amount, text, { lowest, highest }) {
  if (!lowest) return `No example has a number to compare with ${text}.`;
  const [low, high] = [lowest, highest].map(end => Number(end.replaceAll(",", "")));
  if (low <= amount && amount <= high) return "";
  const range = low === high ? `all have ${lowest}` : `run from ${lowest} to ${highest}`;
  return `${text} is ${amount < low ? "below" : "above"} the examples, which ${range}. Check it, and its unit.`;
}

// Says under a field what was made of it.
function annotate(field, own) {
  const note = field.querySelector(".note");
  note.textContent = own?.problem || own?.warning || own?.reading || "";
  note.classList.toggle("problem", Boolean(own?.problem));
  note.classList.toggle("warning", Boolean(own?.warning));
  field.querySelector("input")?.setAttribute("aria-invalid", Boolean(own?.problem));
}

// The squared distance in one column. A code or a gap sits at the middle amount, and one step aside.
function gap(column, one, other) {
  if (one.choice !== undefined && one.choice === other.choice) return 0;
  if (!spreads.get(column)) return 1;
  const along = ((one.amount ?? middles[column]) - (other.amount ?? middles[column])) / spreads.get(column);
  return along ** 2 + (one.amount === undefined) + (other.amount === undefined);
}

// All the examples with this decision that are nearest, since several can tie.
function nearestOf(decision, entries) {
  const known = entries.filter(own => !own.isUnknown);
  const distance = ({ cells }) => known.reduce((sum, own) => sum + gap(own.column, own, cells[own.column].dataset), 0);
  const some = examples.filter(each => each.decision === decision);
  const least = Math.min(...some.map(distance));
  return some.filter(each => distance(each) === least);
}

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// How the second cell differs from the first, if it does. A large difference is a spread or more.
function difference(column, first, second) {
  if (first.textContent === second.textContent) return undefined;
  if ("choice" in first.dataset || "choice" in second.dataset) return { words: "different", isLarge: true };
  const rise = second.dataset.amount - first.dataset.amount;
  const isLarge = Math.abs(rise) >= spreads.get(column);
  return { words: `${isLarge ? "much " : ""}${rise > 0 ? "higher" : "lower"}`, isLarge };
}

function compare(entries, found) {
  const table = nearest.querySelector("table");
  table.replaceChildren();
  table.style.setProperty("--columns", found.length + 1);
  if (found.length > 1) {
    const [first, second] = found.map(each => each.name.toLowerCase());
    table.createCaption().textContent = `Under each figure of ${second} is how it compares with ${first}. Large differences are shaded.`;
  }
  const headings = table.createTHead().insertRow();
  add(headings, "th", { scope: "col", textContent: "You" });
  for (const { id, name, decision, word } of found) {
    const heading = add(headings, "th", { scope: "col", textContent: `${word} ` });
    heading.dataset.decision = decision;
    add(heading, "a", { href: `#${id}`, textContent: name });
  }
  const entered = new Map(entries.map(own => [own.column, own]));
  const reasons = [...labels.keys()].filter(column => found.some(({ cells }) => "reason" in cells[column].dataset));
  for (const column of new Set([...entered.keys(), ...reasons, ...labels.keys()])) {
    addFigures(table.createTBody(), column, entered.get(column), found);
  }
}

// Each label has a line of its own, so that three columns fit on a phone.
function addFigures(group, column, own, found) {
  add(group.insertRow(), "th", { scope: "rowgroup", colSpan: found.length + 1, textContent: labels[column] });
  const line = group.insertRow();
  const addCell = (whose, text, isNumber) => {
    const cell = add(line, "td");
    cell.dataset.whose = whose;
    add(cell, "span", { textContent: text, className: isNumber ? "number" : "" });
    return cell;
  };
  addCell("You", own?.text ?? "–", own?.choice === undefined);
  const cells = found.map(each => each.cells[column]);
  const shown = cells.map((cell, place) => addCell(found[place].word, cell.textContent, !("choice" in cell.dataset)));
  if (found.length > 1) {
    const differs = difference(column, ...cells);
    add(shown[1], "small", { textContent: differs?.words ?? "the same" });
    group.className = !differs ? "same" : differs.isLarge ? "far" : "";
  }
  cells.forEach((cell, place) => {
    if ("reason" in cell.dataset) add(shown[place], "mark", { textContent: "a reason" });
  });
}

// Where a figure or a word is too wide for its column, each of the three gets a line.
function fitFigures() {
  const groups = [...nearest.querySelectorAll("tbody")];
  for (const group of groups) group.classList.remove("stacked");
  const tooWide = group => [...group.querySelectorAll("td")].some(cell => cell.scrollWidth > cell.clientWidth);
  for (const group of groups.filter(tooWide)) group.classList.add("stacked");
}

function showNearest(entries) {
  const ties = [...new Set(examples.map(each => each.decision))].map(decision => nearestOf(decision, entries));
  const found = ties.map(([first]) => first);
  const [warnings, why] = [nearest.querySelector("#warnings"), nearest.querySelector("#why")];
  warnings.replaceChildren();
  why.replaceChildren();
  for (const { column, warning } of entries.filter(own => own.warning)) {
    add(warnings, "p", { className: "warning", textContent: `${labels[column]}: ${warning}` });
  }
  if (ties.some(tied => tied.length > 1)) {
    add(warnings, "p", { textContent: "Other examples are just as near. More figures may tell them apart." });
  }
  for (const { name, word, reasons } of found.filter(each => each.reasons)) {
    add(why, "h4", { textContent: `${name}: ${word}` });
    why.append(reasons.cloneNode(true));
  }
  compare(entries, found);
  nearest.hidden = false;
  fitFigures();
  nearest.querySelector("h3").focus();
  nearest.scrollIntoView();
}

form.addEventListener("submit", event => {
  event.preventDefault();
  const all = fields.map(entry);
  fields.forEach((field, place) => annotate(field, all[place]));
  const entries = all.filter(Boolean);
  const unread = [...form.querySelectorAll("[aria-invalid=true]")];
  problem.textContent = "";
  nearest.hidden = true;
  if (unread.length) {
    for (const input of unread) input.closest("details")?.setAttribute("open", "");
    problem.textContent = "A figure could not be read. Correct it, or leave it empty.";
    unread[0].focus();
  } else if (!entries.length) {
    problem.textContent = "Enter at least one figure.";
  } else if (entries.every(own => own.isUnknown)) {
    problem.textContent = "No example is like you in that. Enter another figure as well.";
  } else {
    showNearest(entries);
  }
});

form.addEventListener("input", ({ target }) => {
  // A field holds a number or a choice, never both.
  for (const other of target.closest(".field").querySelectorAll("input, select")) {
    if (other !== target && target.value) other.value = "";
  }
  annotate(target.closest(".field"), undefined);
  problem.textContent = "";
  nearest.hidden = true;
});
form.addEventListener("change", ({ target }) => annotate(target.closest(".field"), entry(target.closest(".field"))));
// A note that appeared as the field lost its focus would move the button away from under the press.
form.addEventListener("mousedown", event => event.target.closest("button, summary") && event.preventDefault());
form.addEventListener("reset", () => {
  for (const field of fields) annotate(field, undefined);
  nearest.hidden = true;
  problem.textContent = "";
});
window.addEventListener("resize", fitFigures);
document.querySelector("#finder").hidden = false;
