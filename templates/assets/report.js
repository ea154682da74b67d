// Makes charts live as they come into view, runs the threshold slider and follows the contents. It computes no figure.
(() => {
  const read = (id) => JSON.parse(document.getElementById(id).textContent);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const specs = read("chart-specs");
  const slider = read("slider-values");
  const views = new Map();
  let cut = null; // null while the charts show their own starting threshold

  // The slider moves only the charts beside it.
  const mark = (holder) => {
    const view = views.get(holder);
    const wanted = (holder.closest(".explore") && cut) ?? specs[holder.dataset.chart].params[0].value;
    if (view && view.signal("cut") !== wanted) view.signal("cut", wanted).runAsync();
  };

  // A failed embed empties its container, so the live chart is drawn beside the static one and then replaces it.
  const enliven = async (holder) => {
    const still = holder.firstElementChild;
    const live = holder.appendChild(Object.assign(document.createElement("div"), { className: "drawing" }));
    const options = { renderer: "svg", actions: false, ast: true, defaultStyle: false, mode: "vega-lite" };
    try {
      const { view } = await vegaEmbed(live, specs[holder.dataset.chart], { ...options, tooltip: { disableDefaultStyle: true } });
      live.className = "live-chart";
      still?.remove();
      views.set(holder, view);
      mark(holder);
    } catch (error) {
      live.remove();
      console.error(error);
    }
  };

  const watcher = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      enliven(target);
    }
  }, { rootMargin: "100px" });
  all("[data-chart]").forEach((holder) => watcher.observe(holder));
  all(".extra").forEach((details) => { details.hidden = false; });

  const links = all("nav a");
  const follow = () => {
    const current = links.findLast((link) => document.querySelector(link.hash)?.getBoundingClientRect().top < innerHeight / 3) ?? links[0];
    if (!current || current.hasAttribute("aria-current")) return;
    links.forEach((link) => (link === current ? link.setAttribute("aria-current", "true") : link.removeAttribute("aria-current")));
    current.closest("ol").scrollLeft = current.offsetLeft - 60;
  };
  addEventListener("scroll", follow, { passive: true });
  follow();

  // On paper every fold is open, and the full tables come last.
  let undo = [];
  addEventListener("beforeprint", () => {
    const appendix = document.getElementById("tables");
    for (const details of all("details:not([open]):not(.extra)")) {
      details.open = true;
      undo.push(() => { details.open = false; });
    }
    for (const details of appendix ? all("details.table") : []) {
      const place = document.createComment("");
      details.replaceWith(place);
      appendix.append(details);
      appendix.hidden = false;
      undo.push(() => { place.replaceWith(details); appendix.hidden = true; });
    }
  });
  addEventListener("afterprint", () => undo.splice(0).forEach((step) => step()));

  const input = document.getElementById("slider");
  if (!input) return;
  const cells = all("#counts td");
  const dials = all("#explorer li > :is(b, small)");
  const move = (position) => {
    input.value = position;
    input.setAttribute("aria-valuetext", slider.labels[position]);
    document.querySelector("#explorer output").value = slider.labels[position];
    slider.cells[position].split("|").forEach((text, index) => { cells[index].textContent = text; });
    slider.dials[position].forEach((text, index) => { dials[index].textContent = text; });
    cut = slider.thresholds[position];
    views.forEach((_, holder) => mark(holder));
  };
  input.addEventListener("input", () => move(input.valueAsNumber));
  document.querySelector("#explorer button").addEventListener("click", () => move(slider.start));
  addEventListener("beforeprint", () => move(slider.start));
  move(slider.start);
  document.getElementById("explorer").hidden = false;
})();
