// What the scripts use of the browser. The linter knows none of its names, and checks all others.
export const { document, getComputedStyle, getSelection, matchMedia, requestAnimationFrame, ResizeObserver } = globalThis;

export const element = id => document.getElementById(id);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const chosenValue = name => document.querySelector(`[name=${name}]:checked`).value;
