(() => {
  const charts = [...document.querySelectorAll(".chart")];
  const waiting = new Set();

  function draw(chart) {
    waiting.delete(chart);
    const style = getComputedStyle(chart);
    const colour = (name) => style.getPropertyValue(name).trim();
    const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
    layout.paper_bgcolor = layout.plot_bgcolor = "rgba(0,0,0,0)";
    layout.font = { family: style.fontFamily, color: colour("--ink"), size: 12 };
    layout.colorway = [colour("--mark")];
    layout.xaxis.gridcolor = colour("--line");
    Plotly.react(chart, data, layout, { responsive: true, displayModeBar: false });
  }

  // One chart at a time, from the top, so that a long report can be read while it is drawn.
  function drawNext() {
    const [next] = waiting;
    if (!next) return;
    draw(next);
    setTimeout(drawNext);
  }

  function drawAll() {
    charts.forEach((chart) => waiting.add(chart));
    drawNext();
  }

  drawAll();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
  addEventListener("beforeprint", () => {
    document.querySelectorAll("details").forEach((table) => (table.open = true));
    waiting.forEach(draw);
  });
})();
