// Bar and line charts, drawn by Chart.js in the page's theme.

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.font.family = "system-ui, sans-serif";
Chart.defaults.interaction = { ...Chart.defaults.interaction, mode: "index", intersect: false };
Object.assign(Chart.defaults.plugins.legend, { position: "bottom" });
Object.assign(Chart.defaults.plugins.legend.labels, { boxWidth: 20, boxHeight: 10 });

// `configure` gives Chart.js's configuration.
function chartBox(description, configure) {
  const canvas = el("canvas", { role: "img", "aria-label": description });
  const box = el("div.chart", canvas);
  const draw = () => {
    if (!box.isConnected) return removeEventListener("themechange", draw);
    Chart.getChart(canvas)?.destroy();
    Chart.defaults.color = themeColor("muted");
    Chart.defaults.borderColor = themeColor("line");
    new Chart(canvas, configure());
  };
  queueMicrotask(draw); // By then the box is in the page, and has a size.
  addEventListener("themechange", draw);
  return box;
}

// Each of `series` has a `label`, a theme `color` and `values`, and they are stacked.
function barChart({ labels, series, xTitle, format }) {
  return {
    type: "bar",
    data: {
      labels,
      datasets: series.map(({ label, color, values }) => ({
        label,
        data: values,
        backgroundColor: themeColor(color),
        maxBarThickness: 56,
        categoryPercentage: labels.length > 64 ? 1 : 0.8,
        barPercentage: 1,
      })),
    },
    options: {
      scales: {
        x: {
          stacked: true,
          grid: { display: false },
          title: { display: true, text: xTitle },
          ticks: { maxRotation: 0, maxTicksLimit: 16, sampleSize: 8 },
        },
        y: { stacked: true, ticks: { callback: format, maxTicksLimit: 6, precision: 0 } },
      },
      plugins: {
        legend: { display: series.length > 1 },
        tooltip: { callbacks: { label: ({ dataset, parsed }) => `${dataset.label}: ${format(parsed.y)}` } },
      },
    },
  };
}

// Each of `series` has a `label`, a theme `color` and `points`, whose x is in nanoseconds.
function timeChart({ series, format, max }) {
  return {
    type: "line",
    data: {
      datasets: series.map(({ label, color, points, dashed = false }) => ({
        label,
        data: points,
        borderColor: themeColor(color),
        backgroundColor: dashed ? "transparent" : themeColor(color),
        borderDash: dashed ? [5, 4] : [],
        borderWidth: 2,
        pointRadius: points.length === 1 ? 3 : 0,
      })),
    },
    options: {
      scales: {
        x: {
          type: "linear",
          min: 0,
          bounds: "data",
          grid: { display: false },
          ticks: { callback: formatTime, maxTicksLimit: 8, includeBounds: false },
        },
        y: {
          beginAtZero: true,
          max,
          ticks: { callback: format, maxTicksLimit: 6, precision: format === formatCount ? 0 : undefined },
        },
      },
      plugins: {
        tooltip: {
          callbacks: {
            title: ([first]) => `After ${formatTime(first.parsed.x)}`,
            label: ({ dataset, parsed }) => `${dataset.label}: ${format(parsed.y)}`,
          },
        },
      },
    },
  };
}
