const specs = JSON.parse(document.getElementById("specs").textContent);
const figures = [...document.querySelectorAll("figure[data-figure]")];
const drawn = new Map();
const AXIS_WIDTH = 76;
const LEAST_PANEL = 250;

function fitted(spec, width) {
  const copy = structuredClone(spec);
  copy.config.legend.columns = Math.max(1, Math.floor(width / 170));
  if (!copy.facet) {
    return { ...copy, width: Math.min(width, 760), autosize: { type: "fit-x", contains: "padding" } };
  }
  copy.columns = Math.max(1, Math.min(copy.columns, Math.floor(width / LEAST_PANEL)));
  copy.spec.width = Math.floor(width / copy.columns) - AXIS_WIDTH;
  copy.facet.header.labelLimit = copy.spec.width + 20;
  return copy;
}

async function draw(figure) {
  const chart = figure.querySelector(".chart");
  if (figure.closest("details:not([open])")) return;
  const width = chart.clientWidth;
  if (!width || drawn.get(figure)?.width === width) return;
  drawn.get(figure)?.finalize();
  const spec = fitted(specs[figure.dataset.figure], width);
  const { view, finalize } = await vegaEmbed(chart, spec, { renderer: "svg", actions: false, mode: "vega-lite" });
  drawn.set(figure, { view, finalize, width });
}

// One chart at a time, so that the page can be read and scrolled meanwhile.
let queue = Promise.resolve();
function drawAll() {
  queue = queue.then(async () => {
    document.body.ariaBusy = "true";
    for (const figure of figures) {
      await draw(figure).catch(console.error);
      await new Promise((resolve) => setTimeout(resolve));
    }
    document.body.ariaBusy = "false";
  });
}

// Vega reads and formats the points, so that the table says what the tooltips say.
async function formatted(data, columns) {
  const transform = columns
    .filter(({ format }) => format)
    .map(({ field, format }) => ({
      type: "formula",
      as: field,
      expr: `isValid(datum.${field}) ? format(datum.${field}, "${format}") : ""`,
    }));
  const spec = { data: [{ name: "points", ...data, transform }] };
  const { view, finalize } = await vegaEmbed(document.createElement("div"), spec, { mode: "vega" });
  finalize();
  return view.data("points");
}

async function fillTable(holder, spec) {
  const columns = (spec.spec ?? spec).layer.find((each) => each.encoding.tooltip).encoding.tooltip;
  const points = await formatted(spec.data, columns);
  const table = holder.appendChild(document.createElement("table"));
  table.className = "compact";
  const head = table.createTHead().insertRow();
  for (const { title } of columns) head.appendChild(document.createElement("th")).textContent = title;
  const body = table.createTBody();
  for (const point of points) {
    const row = body.insertRow();
    for (const { field } of columns) row.insertCell().textContent = point[field];
  }
}

async function save(figure, format) {
  const href = await drawn.get(figure).view.toImageURL(format, format === "png" ? 2 : 1);
  Object.assign(document.createElement("a"), { href, download: `${figure.dataset.figure}.${format}` }).click();
}

for (const figure of figures) {
  const numbers = figure.querySelector(".numbers");
  const holder = numbers.querySelector("div");
  numbers.addEventListener("toggle", () => fillTable(holder, specs[figure.dataset.figure]), { once: true });
  for (const button of figure.querySelectorAll("button")) {
    button.addEventListener("click", () => save(figure, button.dataset.format));
  }
}
// Inside a notebook's frame, following a link would load the notebook in place of the report.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}
document.addEventListener("toggle", drawAll, true);
addEventListener("resize", drawAll);
drawAll();
