const leadingNumber = (cell) => parseFloat(cell.textContent.replaceAll(",", "").match(/[-+]?\d+(\.\d+)?/));

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => {
    const numeric = heading.classList.contains("number");
    const order = heading.getAttribute("aria-sort");
    const descending = order ? order === "ascending" : numeric && heading.cellIndex > 0;
    const sign = descending ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

    const compare = (...rows) => {
      const cells = rows.map((row) => row.cells[heading.cellIndex]);
      if (!numeric) return sign * cells[0].textContent.localeCompare(cells[1].textContent);
      // Empty cells go last either way.
      const [one, other] = cells.map(leadingNumber);
      return isNaN(one) - isNaN(other) || sign * (one - other) || 0;
    };
    const body = heading.closest("table").tBodies[0];
    body.append(...[...body.rows].sort(compare));
  });
}
