const names = new Intl.Collator(undefined, { numeric: true }); // line 2 comes before line 10
const number = (text) => Number(text.replace("inf", "Infinity"));

for (const header of document.querySelectorAll("th")) {
  header.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

    const compare = header.classList.contains("number")
      ? (a, b) => number(a) - number(b)
      : names.compare;
    const body = header.closest("table").tBodies[0];
    const rows = [...body.rows].map((row) => [row.cells[header.cellIndex].textContent, row]);
    // Blanks go last in both directions.
    rows.sort(([a], [b]) => (a === "") - (b === "") || sign * compare(a, b));
    body.append(...rows.map(([, row]) => row));
  });
}
