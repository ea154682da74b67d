// Makes the static charts live as they come into view, and runs the threshold slider. It computes no figure.
(() => {
  const read = (id) => JSON.parse(document.getElementById(id).textContent);
  const specs = read("chart-specs");
  const slider = read("slider-values");
  const views = new Map();
  const visible = new Set();
  let cut = null; // null while the charts show their own starting threshold

  const mark = (holder) => {
    const view = views.get(holder);
    const wanted = cut ?? specs[holder.dataset.chart].params[0].value;
    if (view && view.signal("cut") !== wanted) view.signal("cut", wanted).runAsync();
  };

  // A failed embed empties its container, so the live chart is drawn beside the static one and then replaces it.
  const enliven = async (holder) => {
    views.set(holder, null);
    const still = holder.firstElementChild;
    const live = holder.appendChild(Object.assign(document.createElement("div"), { className: "drawing" }));
    const options = { renderer: "svg", actions: false, ast: true, defaultStyle: false, mode: "vega-lite" };
    try {
      const { view } = await vegaEmbed(live, specs[holder.dataset.chart], { ...options, tooltip: { disableDefaultStyle: true } });
      live.className = "live-chart";
      still.remove();
      views.set(holder, view);
      mark(holder);
    } catch (error) {
      live.remove();
      console.error(error);
    }
  };

  const watcher = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      visible[isIntersecting ? "add" : "delete"](target);
      if (isIntersecting) (views.has(target) ? mark : enliven)(target);
    }
  }, { rootMargin: "100px" });
  document.querySelectorAll("[data-chart]").forEach((holder) => watcher.observe(holder));

  let opened = [];
  addEventListener("beforeprint", () => {
    opened = [...document.querySelectorAll("details:not([open])")];
    opened.forEach((details) => { details.open = true; });
  });
  addEventListener("afterprint", () => opened.forEach((details) => { details.open = false; }));

  const input = document.getElementById("slider");
  if (!input) return;
  const cells = document.querySelectorAll("#explorer td");
  const banner = document.getElementById("moved");
  const move = (position) => {
    input.value = position;
    input.setAttribute("aria-valuetext", slider.labels[position]);
    document.querySelectorAll("output").forEach((output) => { output.value = slider.labels[position]; });
    slider.cells[position].split("|").forEach((text, index) => { cells[index].textContent = text; });
    banner.hidden = position === slider.start;
    cut = banner.hidden ? null : slider.thresholds[position];
    visible.forEach(mark);
  };
  input.addEventListener("input", () => move(input.valueAsNumber));
  banner.querySelector("button").addEventListener("click", () => move(slider.start));
  addEventListener("beforeprint", () => {
    move(slider.start);
    views.forEach((_, holder) => mark(holder));
  });
  move(slider.start);
  document.getElementById("explorer").hidden = false;
})();
