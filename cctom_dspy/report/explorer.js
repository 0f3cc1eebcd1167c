"use strict";
// Text only ever enters the page through textContent, so no reply can become markup.
const { texts, runs, items } = JSON.parse(document.getElementById("data").textContent);
const PAGE = 20;
const byId = (id) => document.getElementById(id);
let page = 0;

function element(tag, className, text, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.textContent = text;
  node.append(...children);
  return node;
}

function fill(id, entries) {
  byId(id).append(...entries.map(([value, name]) => new Option(name, value)));
}

function badge(result, name) {
  const [kind, mark] = result.correct === null ? ["", "\u2013"] : result.correct ? ["right", "\u2713"] : ["wrong", "\u2717"];
  return element("span", `badge ${kind}`, `${mark} ${name}`);
}

function story(item, result) {
  if (!result.view) return element("p", "story", texts[item.context]);
  const gap = texts[item.context].includes("\n") ? "\n" : " ";
  const parts = result.view.flatMap(([text, seen]) => [element("span", seen ? "" : "missed", texts[text]), gap]);
  return element("p", "story", "", ...parts);
}

function side(item, run) {
  const result = item.runs[run];
  const steps = result.steps.map((step, index) => {
    const [name, given, reply, outcome] = step.map((text) => texts[text]);
    const head = element("div", "", "", element("b", "", `${index + 1}. ${name} `), outcome);
    return element("div", "step", "", head, element("p", "note", given), element("p", "note", reply && `reply: ${reply}`));
  });
  const legend = element("p", "note", result.view ? "Struck through: what the agent missed." : "");
  const answer = element("p", "", "", badge(result, "Answer"), texts[result.answer] || `none (${texts[result.status]})`);
  return element("div", "", "", element("h3", "", runs[run]), story(item, result), legend, answer, ...steps);
}

function entry(item, chosen) {
  const present = chosen.filter((run) => item.runs[run]);
  const badges = present.map((run) => badge(item.runs[run], runs[run]));
  const summary = element("summary", "", "", ...badges, texts[item.question], element("span", "id", texts[item.id]));
  const node = element("details", "", "", summary);
  // Steps are built on opening, which keeps thousands of items quick.
  node.addEventListener("toggle", () => {
    const options = item.choices.length ? item.choices : [item.gold];
    const listed = options.map((text) => element("li", "", texts[text] + (text === item.gold && texts[text] ? " (right answer)" : "")));
    node.append(element("ul", "", "", ...listed), element("div", "sides", "", ...present.map((run) => side(item, run))));
  }, { once: true });
  return node;
}

function render() {
  const [left, right, task, condition, show] = ["left", "right", "task", "condition", "show"].map((id) => byId(id).value);
  const query = byId("search").value.toLowerCase();
  const found = items.filter((item) => {
    const [a, b] = [item.runs[left], item.runs[right]];
    const [aWrong, bWrong] = [a?.correct === false, b?.correct === false];
    const shown = { all: a || b, wrong: aWrong || bWrong, left: aWrong, right: bWrong, disagree: a && b && a.answer !== b.answer };
    return shown[show] && (!task || item.task === +task) && (!condition || item.condition === +condition)
      && (!query || [item.id, item.context, item.question].some((text) => texts[text].toLowerCase().includes(query)));
  });
  const visible = found.slice(page * PAGE, (page + 1) * PAGE);
  byId("items").replaceChildren(...visible.map((item) => entry(item, [...new Set([left, right])])));
  const range = found.length > PAGE ? `, showing ${page * PAGE + 1} to ${page * PAGE + visible.length}` : "";
  byId("count").textContent = `${found.length} of ${items.length} items${range}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = (page + 1) * PAGE >= found.length;
}

for (const id of ["left", "right"]) fill(id, runs.map((name, index) => [index, name]));
byId("right").value = runs.length - 1;
for (const id of ["task", "condition"]) {
  const values = [...new Set(items.map((item) => item[id]))].filter((text) => texts[text]);
  fill(id, [["", "all"], ...values.map((text) => [text, texts[text]])]);
}
document.querySelector(".filters").addEventListener("input", () => { page = 0; render(); });
byId("previous").addEventListener("click", () => { page -= 1; render(); });
byId("next").addEventListener("click", () => { page += 1; render(); });
render();
