// Small helpers for numbers and points.
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const between = (from, to, share) => from + (to - from) * share;
export const range = (first, end) => Array.from({ length: Math.max(end - first, 0) }, (_, index) => first + index);

// Returns where a point that is fixed to a body lies in the world.
export function pointOn({ x, y, angle }, [across, up]) {
  const cos = Math.cos(angle), sin = Math.sin(angle);
  return [x + cos * across - sin * up, y + sin * across + cos * up];
}
