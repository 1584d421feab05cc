// A click on a point of the front shows its narration. The table's links do the same without this.
"use strict";
document.querySelector("#front .chart").on("plotly_click", ({ points: [point] }) => {
  if (!point.customdata) return;
  const address = new URL(location);
  address.searchParams.set("point", point.customdata);
  address.searchParams.delete("page");
  location.assign(address);
});
