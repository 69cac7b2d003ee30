// Each select hides the rows of its section whose data attribute differs from its value.
for (const section of document.querySelectorAll("[data-filtered]")) {
  const selects = [...section.querySelectorAll("select")];
  const apply = () => {
    for (const row of section.querySelectorAll("[data-row]")) {
      row.hidden = selects.some((select) => select.value && row.dataset[select.name] !== select.value);
    }
  };
  selects.forEach((select) => select.addEventListener("change", apply));
}
