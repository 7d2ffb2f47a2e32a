// Controls turns keys, a mouse or a thumb into the game's inputs.
/** @type {Record<string, number[]>} */
const directions = {
  ArrowLeft: [-1, 0], KeyA: [-1, 0], ArrowRight: [1, 0], KeyD: [1, 0],
  ArrowUp: [0, -1], KeyW: [0, -1], ArrowDown: [0, 1], KeyS: [0, 1],
};
// Full speed is this many pixels from where a thumb came down, and this share of the field from the player to the mouse.
const thumbReach = 28;
const mouseReach = 0.09;

export class Controls {
  #canvas;
  /** @type {((input: Input) => void) | undefined} */
  #send;
  #sent = "";
  /** @type {Set<string>} */
  #keys = new Set();
  #me = [0, 0];
  /** @type {number[] | undefined} */
  #mouse;
  /** @type {{id: number, from: number[], pull: number[]} | undefined} */
  #thumb;

  /** @param {HTMLElement} area @param {HTMLElement} canvas @param {HTMLElement} dashButton */
  constructor(area, canvas, dashButton) {
    this.#canvas = canvas;
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("keyup", (event) => this.#keys.delete(event.code) && this.#steer());
    addEventListener("blur", () => this.#release());
    area.addEventListener("pointerdown", (event) => {
      if (event.target === dashButton || event.pointerType === "mouse") this.#steer(true);
      else this.#thumb = { id: event.pointerId, from: [event.clientX, event.clientY], pull: [0, 0] };
    });
    addEventListener("pointermove", (event) => this.#point(event));
    for (const lift of /** @type {const} */ (["pointerup", "pointercancel"])) {
      addEventListener(lift, (event) => event.pointerId === this.#thumb?.id && this.#release());
    }
  }

  /** @param {(input: Input) => void} send */
  start(send) {
    this.#send = send;
    this.#sent = "";
    this.#release();
  }

  stop() {
    this.#send = undefined;
  }

  /** Takes the player's place, as shares of the field. @param {number} x @param {number} y */
  follow(x, y) {
    this.#me = [x, y];
    this.#steer();
  }

  #release() {
    this.#keys.clear();
    this.#mouse = this.#thumb = undefined;
    this.#steer();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const isOurs = event.code === "Space" || event.code in directions;
    // A key that is still held when the match ends must not press anything.
    if (event.repeat && this.#keys.has(event.code)) return event.preventDefault();
    if (!this.#send || !isOurs || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.#keys.add(event.code);
    this.#mouse = undefined;
    this.#steer(event.code === "Space");
  }

  /** @param {PointerEvent} event */
  #point(event) {
    const thumb = this.#thumb;
    if (event.pointerId === thumb?.id) {
      const at = [event.clientX, event.clientY];
      const pull = at.map((value, axis) => (value - thumb.from[axis]) / thumbReach);
      // The centre trails the thumb, so that a turn takes no long way back.
      thumb.pull = pull.map((value) => value / Math.max(1, Math.hypot(...pull)));
      thumb.from = at.map((value, axis) => value - thumb.pull[axis] * thumbReach);
    } else if (event.pointerType === "mouse" && (this.#mouse || event.target === this.#canvas)) {
      const box = this.#canvas.getBoundingClientRect();
      this.#mouse = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    }
  }

  #direction() {
    const held = [...this.#keys].map((code) => directions[code]).filter(Boolean);
    if (held.length > 0) return held.reduce(([x, y], [dx, dy]) => [x + dx, y + dy]);
    if (this.#mouse) return this.#mouse.map((value, axis) => (value - this.#me[axis]) / mouseReach);
    return this.#thumb?.pull ?? [0, 0];
  }

  #steer(dash = false) {
    const [x, y] = this.#direction().map((value) => Math.round(value * 100) / 100);
    if (this.#send && (dash || this.#sent !== `${x},${y}`)) {
      this.#sent = `${x},${y}`;
      this.#send({ x, y, dash });
    }
  }
}
