// Dragging, pinching and the wheel, for the plot and the photo. A point of the scene is drawn at point * scale + shift.

class PanZoom {
  scale = 1;
  shift = [0, 0];
  limits = [0, Infinity];
  /** Given a pointer's event, it may return {move, end} to take the drag for itself. */
  grab = () => null;
  #pointers = new Map();
  #drag;

  constructor(element, onChange, onTap) {
    Object.assign(this, { element, onChange });
    element.onpointerdown = (event) => this.#down(event);
    element.onpointermove = (event) => this.#move(event);
    element.onpointerup = element.onpointercancel = (event) => this.#up(event);
    // Not on `pointerup`: the click that follows a tap would press whatever the tap had put under the finger.
    element.onclick = () => {
      const drag = this.#drag;
      this.#drag = undefined;
      if (drag && !drag.hasMoved) onTap(drag.target);
    };
    element.onwheel = (event) => {
      event.preventDefault();
      this.zoom(1.5 ** clamp(-event.deltaY / 100, -1, 1), this.#position(event));
    };
  }

  get size() {
    const { width, height } = this.element.getBoundingClientRect();
    return [width, height];
  }

  toScreen = (point) => point.map((value, axis) => value * this.scale + this.shift[axis]);
  toScene = (point) => point.map((value, axis) => (value - this.shift[axis]) / this.scale);

  fit([x1, y1, x2, y2], margin = 0) {
    const [width, height] = this.size;
    this.scale = Math.max(Math.min((width - 2 * margin) / (x2 - x1), (height - 2 * margin) / (y2 - y1)), 1e-6);
    this.shift = [(width - (x1 + x2) * this.scale) / 2, (height - (y1 + y2) * this.scale) / 2];
    this.onChange();
  }

  zoom(factor, centre = this.size.map((side) => side / 2)) {
    const fixed = this.toScene(centre);
    this.scale = clamp(this.scale * factor, ...this.limits);
    this.shift = centre.map((value, axis) => value - fixed[axis] * this.scale);
    this.onChange();
  }

  pan(by) {
    this.shift = this.shift.map((value, axis) => value + by[axis]);
    this.onChange();
  }

  #position(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #down(event) {
    if (event.button) return;
    const start = this.#position(event);
    this.element.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, start);
    const isFirst = this.#pointers.size === 1;
    this.#drag = {
      start,
      target: event.target,
      hasMoved: !isFirst,
      own: isFirst && this.grab(event, this.toScene(start)),
    };
  }

  #move(event) {
    const [last, now] = [this.#pointers.get(event.pointerId), this.#position(event)];
    const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    const slack = event.pointerType === "touch" ? 10 : 4;
    if (!last || !this.#drag || (!this.#drag.hasMoved && distance(now, this.#drag.start) < slack)) return;
    this.#drag.hasMoved = true;
    this.#pointers.set(event.pointerId, now);
    const other = [...this.#pointers.values()].find((point) => point !== now);
    if (this.#drag.own) this.#drag.own.move(this.toScene(now));
    else if (other) this.zoom(distance(now, other) / (distance(last, other) || 1), other);
    else this.pan([now[0] - last[0], now[1] - last[1]]);
  }

  #up(event) {
    if (!this.#pointers.delete(event.pointerId)) return;
    if (event.type === "pointercancel") this.onChange();
    else if (this.#drag?.hasMoved && this.#drag.own) this.#drag.own.end();
  }
}
