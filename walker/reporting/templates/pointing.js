// deno-lint-ignore-file no-undef -- this follows charts.js in one script, and uses the names that it declares
// Shows the values of the marks nearest to the pointer. Left to itself, Vega would show only the topmost one under it.
const MOUSE_REACH = 16, TAP_REACH = 30, ON_A_POINT = 5;  // pixels
const COINCIDE = 1.5;  // pixels: no pointer can tell marks apart that are closer than this
const MOST_IN_FULL = 5;
const ring = Object.assign(document.body.appendChild(document.createElement("div")), { id: "pointed", hidden: true });
const isPoint = item => item.mark.marktype === "symbol";

function distanceTo(item, x, y) {
  if (isPoint(item)) return Math.hypot(item.x - x, item.y - y);
  if (item.mark.marktype === "rule") {
    const across = item.x2 - item.x, down = item.y2 - item.y;
    const share = ((x - item.x) * across + (y - item.y) * down) / (across ** 2 + down ** 2 || 1);
    const along = Math.min(Math.max(share, 0), 1);
    return Math.hypot(item.x + along * across - x, item.y + along * down - y);
  }
  const { x1, x2, y1, y2 } = item.bounds;
  return Math.hypot(Math.max(x1 - x, 0, x - x2), Math.max(y1 - y, 0, y - y2));
}

// The nearest point and all that coincide with it, or else the line or box that the pointer is on.
function pointedAt(view, x, y, reach) {
  const items = view.scenegraph().root.items[0].items.flatMap(mark => mark.items).filter(item => item.tooltip);
  const distances = new Map(items.map(item => [item, distanceTo(item, x, y)]));
  const near = items.filter(item => distances.get(item) <= (isPoint(item) ? reach : reach / 4));
  near.reverse().sort((one, other) => distances.get(one) - distances.get(other));  // of two as near, the upper one
  const points = near.filter(isPoint), [nearest] = points;
  const meansAPoint = nearest && (nearest === near[0] || distances.get(nearest) <= ON_A_POINT);
  return meansAPoint ? points.filter(item => distanceTo(item, nearest.x, nearest.y) <= COINCIDE) : near.slice(0, 1);
}

function textOf(items) {
  const tips = [...new Set(items.map(item => item.tooltip))];
  const others = tips.slice(MOST_IN_FULL).map(tip => tip.split("\n")[0]);
  return [...tips.slice(0, MOST_IN_FULL), ...others.length ? [`Also here: ${others.join(", ")}`] : []].join("\n\n");
}

function hideValues(event) {
  ring.hidden = true;
  [...drawn.values()][0]?.view.tooltip()(null, event);
}

function showValues(event, reach) {
  const view = drawn.get(document.elementFromPoint(event.clientX, event.clientY)?.closest(".plot")?.closest("figure"))?.view;
  if (!view) return hideValues(event);
  const box = view.container().querySelector("svg").getBoundingClientRect(), origin = view.origin(), padding = view.padding();
  const left = box.left + padding.left + origin[0], top = box.top + padding.top + origin[1];
  const items = pointedAt(view, event.clientX - left, event.clientY - top, reach);
  if (!items.length) return hideValues(event);
  view.tooltip()(null, event, items[0], textOf(items));
  ring.hidden = !isPoint(items[0]);
  Object.assign(ring.style, { left: `${left + items[0].x}px`, top: `${top + items[0].y}px` });
}

// These reach the document after Vega has had them. A touch screen has no hover, so there a tap shows the values.
let pointer = null;
const follow = event => pointer && pointer.pointerType !== "touch" ? showValues(pointer, MOUSE_REACH) : hideValues(event);
for (const type of ["pointermove", "pointerdown"]) document.addEventListener(type, event => follow(pointer = event));
document.addEventListener("scroll", follow);
document.addEventListener("click", event => pointer?.pointerType === "touch" && showValues(event, TAP_REACH));
document.documentElement.addEventListener("mouseleave", event => { pointer = null; hideValues(event); });
