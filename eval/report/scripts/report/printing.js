// Before printing, opens what is folded and tells `print.css` how far each table must shrink.

const PAPER_WIDTH = 680; // Pixels between the margins of A4 or Letter.

function watchPrinting() {
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = all("details:not([open])");
    for (const each of folded) each.open = true;
    for (const table of all(".scroll table")) {
      table.style.width = "min-content";
      table.style.setProperty("--print-zoom", Math.min(1, PAPER_WIDTH / table.offsetWidth));
      table.style.width = "";
    }
  });
  addEventListener("afterprint", () => {
    for (const each of folded) each.open = false;
  });
}
