// A drawing that fits its panel. Zoomed in, it scrolls like any page, and can be dragged.
import { html, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { IconButton } from "./icon.js";

const zoomStep = 1.3;
// A drawing is fitted only within the scales at which its labels look right.
const smallestFit = 0.55;
const largestFit = 1.15;

/** @param {{ width: number, height: number, label: string, children?: import("../lib/preact.js").View }} props */
export function Viewport({ width, height, label, children }) {
  const frame = useRef(/** @type {HTMLElement | null} */ (null));
  const [room, setRoom] = useState({ width, height });
  const [zoom, setZoom] = useState(1);
  useLayoutEffect(() => {
    const element = /** @type {HTMLElement} */ (frame.current);
    const measure = () => setRoom({ width: element.offsetWidth - 16, height: element.offsetHeight - 16 });
    const observer = new ResizeObserver(measure);
    measure();
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  /** @param {PointerEvent} event */
  function drag(event) {
    if (event.pointerType === "mouse" && event.buttons === 1) frame.current?.scrollBy(-event.movementX, -event.movementY);
  }
  const scale = zoom * Math.max(smallestFit, Math.min(largestFit, room.width / width, room.height / height));
  return html`
    <div class="viewport" ref=${frame} onPointerMove=${drag}>
      <svg role="group" aria-label=${label} viewBox="0 0 ${width} ${height}" width=${width * scale} height=${height * scale}>${children}</svg>
    </div>
    <div class="zoom">
      <${IconButton} name="plus" label="Zoom in" onClick=${() => setZoom(Math.min(zoom * zoomStep, 4))} />
      <${IconButton} name="minus" label="Zoom out" onClick=${() => setZoom(Math.max(zoom / zoomStep, 0.1))} />
      <${IconButton} name="fit" label="Fit" onClick=${() => setZoom(1)} />
    </div>
  `;
}
