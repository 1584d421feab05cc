// Draws the figure inside each `.chart`, in the page's own colours.
"use strict";
{
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const charts = [...document.querySelectorAll(".chart")].map((box) => [
    box,
    box.querySelector("script").textContent,
  ]);

  const template = () => {
    const style = getComputedStyle(document.documentElement);
    const theme = (name) => style.getPropertyValue(`--${name}`).trim();
    const axis = {
      automargin: true,
      fixedrange: true,
      gridcolor: theme("line"),
      linecolor: theme("line"),
      zerolinecolor: theme("control"),
      ticklabelstandoff: 6,
      title: { standoff: 10 },
    };
    return {
      layout: {
        autotypenumbers: "strict",
        colorway: [theme("accent"), "#d98324", "#4f9d69", "#b86bb0", "#8a93d8", "#cf5c50", "#8c8c5a"],
        font: { family: theme("sans"), color: theme("muted"), size: 12 },
        paper_bgcolor: "transparent",
        plot_bgcolor: "transparent",
        margin: { l: 8, r: 8, t: 12, b: 8 },
        legend: { orientation: "h", y: 1, yanchor: "bottom" },
        hoverlabel: { bgcolor: theme("card"), bordercolor: theme("control"), font: { color: theme("ink") } },
        shapedefaults: { line: { color: theme("control") } },
        xaxis: axis,
        yaxis: axis,
      },
    };
  };

  const draw = () => {
    for (const [box, text] of charts) {
      const { data, layout } = JSON.parse(text);
      Plotly.react(box, data, { ...layout, template: template() }, { displayModeBar: false, responsive: true });
    }
  };
  draw();
  dark.addEventListener("change", draw);
}
