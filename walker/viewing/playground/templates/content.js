// What Python wrote into the page: see content.py.
import { element } from "browser.js";

export const content = JSON.parse(element("content").textContent);
export const { constants } = content;

export function bytesOf(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
}
