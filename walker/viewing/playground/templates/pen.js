// Draws simple shapes on a canvas, from points in metres. Widths of lines and sizes of letters are in pixels.
import { getComputedStyle } from "browser.js";

export class Pen {
  constructor(canvas, toScreen) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
    this.toScreen = toScreen;
  }

  // Fits the canvas to its place on the page, and takes the page's present colours from the style sheet.
  refresh(colourNames) {
    const { canvas, context } = this, style = getComputedStyle(canvas);
    const density = Math.min(globalThis.devicePixelRatio, 2);
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    const [width, height] = [this.width, this.height].map(size => Math.round(size * density));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(density, 0, 0, density, 0, 0);
    Object.assign(context, { lineJoin: "round", lineCap: "round", textAlign: "center" });
    context.font = `600 12px ${style.fontFamily}`;
    this.colours = Object.fromEntries(colourNames.map(name => [name, style.getPropertyValue(`--${name}`)]));
  }

  clear() {
    this.context.clearRect(0, 0, this.width, this.height);
  }

  trace(points) {
    this.context.beginPath();
    for (const point of points) this.context.lineTo(...this.toScreen(point));
  }

  line(points, colour, width) {
    this.trace(points);
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  polygon(points, colour, outline) {
    this.trace(points);
    this.context.closePath();
    this.finish(colour, outline);
  }

  // Fills all that lies under a line.
  land(points, colour) {
    this.trace(points);
    this.context.lineTo(this.width, this.height);
    this.context.lineTo(0, this.height);
    this.finish(colour);
  }

  box({ left, right, bottom, top }, colour, outline) {
    this.polygon([[left, bottom], [right, bottom], [right, top], [left, top]], colour, outline);
  }

  dot(point, radius, colour, outline) {
    this.context.beginPath();
    this.context.arc(...this.toScreen(point), radius, 0, 2 * Math.PI);
    this.finish(colour, outline);
  }

  // Draws part of a circle from its top. A positive angle turns anticlockwise.
  arc(point, radius, angle, colour, width) {
    this.context.beginPath();
    this.context.arc(...this.toScreen(point), radius, -Math.PI / 2, -Math.PI / 2 - angle, angle > 0);
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  text(words, point, colour, pixelsUp = 0) {
    const [x, y] = this.toScreen(point);
    Object.assign(this.context, { fillStyle: colour }).fillText(words, x, y - pixelsUp);
  }

  finish(colour, outline) {
    Object.assign(this.context, { fillStyle: colour }).fill();
    if (outline) Object.assign(this.context, { strokeStyle: outline, lineWidth: 1.25 }).stroke();
  }
}
