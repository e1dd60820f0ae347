// The page reads well without this. It adds meanings in place, saving figures, and search.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// A figure is in the page once, so its link takes the image's address.
for (const image of all("figure img")) image.parentNode.querySelector("[download]").href = image.src;

const meaning = document.getElementById("meaning");
function explain(event) {
  const term = event.target.closest?.("a.term");
  meaning.hidden = !term;
  if (!term) return;
  if (event.type === "click") event.preventDefault();
  meaning.textContent = document.getElementById(term.hash.slice(1)).lastChild.textContent;
  const place = term.getBoundingClientRect();
  const rightmost = document.documentElement.clientWidth - meaning.offsetWidth - 8;
  meaning.style.left = `${Math.max(8, Math.min(place.left, rightmost))}px`;
  meaning.style.top = `${place.bottom + scrollY + 6}px`;
}
for (const type of ["mouseover", "focusin", "click"]) document.addEventListener(type, explain);

// A link leads to one row, and a verdict may read several.
for (const link of all("a.evidence")) {
  link.addEventListener("click", () => {
    for (const row of all("tr[data-statements]")) {
      const reads = row.dataset.statements.split(" ").includes(link.dataset.statement);
      row.classList.toggle("chosen", reads);
    }
  });
}

// Search minds neither case nor accents.
const plain = (text) => text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");

for (const list of all(".examples")) {
  const [search, order, body, count, more] = ["input", ".order", "tbody", "output", "button"].map(
    (selector) => list.querySelector(selector),
  );
  const rows = [...body.rows].map((element) => {
    const cells = [...element.cells].map((cell) => cell.textContent);
    return { element, cells, text: plain(cells.join("\n")) };
  });
  const first = rows.filter((row) => !row.element.hidden).length;
  let most = first;
  const show = () => {
    const words = plain(search.value).split(/\s+/);
    const filters = all("select[data-column]", list).filter((select) => select.value);
    const found = rows.filter(
      ({ cells, text }) =>
        words.every((word) => text.includes(word)) &&
        filters.every((select) => cells[select.dataset.column] === select.value),
    );
    if (order.value) {
      const [column, sign] = order.value.split(" ");
      const key = ({ cells }) => (cells[column] ? sign * parseFloat(cells[column].replaceAll("−", "-")) : Number.MAX_VALUE);
      found.sort((one, other) => key(one) - key(other));
    }
    for (const { element } of rows) element.hidden = true;
    const shown = found.slice(0, most).map(({ element }) => element);
    for (const element of shown) element.hidden = false;
    body.prepend(...shown);
    count.textContent = `Showing ${shown.length} of ${found.length}.`;
    more.hidden = shown.length === found.length;
  };
  list.addEventListener("input", () => ((most = first), show()));
  more.addEventListener("click", () => ((most += 50), show()));
  show();
}
