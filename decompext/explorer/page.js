// Shiny waits until a slider has rested for a quarter of a second. The server skips stale values, so send them at once.
for (const { binding } of Shiny.inputBindings.getBindings()) {
  if (binding.name === "shiny.sliderInput") binding.getRatePolicy = () => ({ policy: "throttle", delay: 40 });
}

// A click or a drag on a picture tells its view the place, in percent. Each new scene replaces the picture, so the
// listeners are on the document, and remember where the picture was.
let drag = null;
function pick(event) {
  if (!drag) return;
  const { left, top, width, height } = drag.box;
  const place = [(100 * (event.clientX - left)) / width, (100 * (event.clientY - top)) / height];
  Shiny.setInputValue(`${drag.view}_pick`, place, { priority: "event" });
}
document.addEventListener("pointerdown", (event) => {
  if (event.button !== 0 || !event.target.matches(".clickable img")) return;
  drag = { view: event.target.closest(".view").id, box: event.target.getBoundingClientRect() };
  pick(event);
});
document.addEventListener("pointermove", pick);
for (const end of ["pointerup", "pointercancel"]) document.addEventListener(end, () => (drag = null));

// Turn away a file that is too large before Shiny's own listener starts to send it.
function checkSize(event) {
  const field = event.target.closest(".file");
  const file = (event.dataTransfer ?? event.target).files?.[0];
  if (!field || !file || file.size <= Number(field.dataset.limit)) return;
  event.stopPropagation();
  event.preventDefault();
  Shiny.setInputValue("too_large", [file.name, file.size, field.dataset.kind], { priority: "event" });
}
for (const arrival of ["change", "drop"]) document.addEventListener(arrival, checkSize, true);
