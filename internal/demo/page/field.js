// Field draws the server's frames, glides between them, and adds the sparks.
const turn = 2 * Math.PI;
const calm = matchMedia("(prefers-reduced-motion: reduce)");

/** @typedef {{age: number, lookX: number, lookY: number}} Motion */
/** @typedef {Point & {dx: number, dy: number, life: number, age: number, color: string, radius?: number, text?: string}} Spark */

const noFrame = { countdown: 0, left: 0, score: [0, 0], players: [], coins: [] };

export class Field {
  #canvas;
  #pen;
  /** @type {Record<string, string>} */
  #colors = {};
  // Until a welcome brings the real measures, these draw an empty field.
  #rules = { you: -1, side: 100, baseRadius: 14, playerRadius: 0, coinRadius: 0, mostCarried: 0, teams: ["teal", "coral"] };
  /** @type {Frame} */
  #frame = noFrame;
  // What is shown of each player and coin, by id.
  /** @type {Map<number, Player & Motion>} */
  #players = new Map();
  /** @type {Map<number, Spot & Motion>} */
  #coins = new Map();
  /** @type {Spark[]} */
  #sparks = [];
  #shake = 0;
  #drawnAt = 0;
  #framedAt = -Infinity;
  #scheduled = false;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.#canvas = canvas;
    this.#pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    new ResizeObserver(() => this.#restyle()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#restyle());
  }

  /** @param {Welcome} welcome */
  begin(welcome) {
    this.#rules = welcome;
    this.#frame = noFrame;
    this.#players.clear();
    this.#coins.clear();
  }

  /** @param {Frame} frame */
  take(frame) {
    for (const player of frame.players) {
      const before = this.#frame.players.find(({ id }) => id === player.id);
      if (before) this.#react(before, player);
    }
    this.#frame = frame;
    this.#framedAt = performance.now();
    this.#schedule();
  }

  /** @param {number} team */
  celebrate(team) {
    const { side, teams } = this.#rules;
    for (let i = 0; i < 14; i++) this.#burst({ x: Math.random() * side, y: Math.random() * side }, i % 2 ? "coin" : teams[team], 14, 1.6);
    this.#schedule();
  }

  /** @param {Player} before @param {Player} player */
  #react(before, player) {
    const team = this.#rules.teams[player.team];
    if (player.carried > before.carried) this.#burst(player, "coin", 5, 0.3);
    if (player.banked > before.banked) {
      this.#burst(player, team, 16, 0.6);
      this.#sparks.push({ x: player.x + (player.team ? -5 : 5), y: player.y - 6, dx: 0, dy: -14, life: 1, age: 0, color: team, text: `+${player.banked - before.banked}` });
    }
    if (player.stunned && !before.stunned) {
      this.#burst(player, "text", 12, 0.4);
      if (player.id === this.#rules.you && !calm.matches) this.#shake = 1.5;
    }
    if (player.dashing) this.#sparks.push({ x: before.x, y: before.y, dx: 0, dy: 0, life: 0.25, age: 0, color: team, radius: 2.6 });
  }

  /** @param {Point} at @param {string} color @param {number} count @param {number} life */
  #burst({ x, y }, color, count, life) {
    for (let i = 0; i < count && !calm.matches; i++) {
      const [angle, speed] = [Math.random() * turn, 15 + Math.random() * 30];
      this.#sparks.push({ x, y, dx: Math.cos(angle) * speed, dy: Math.sin(angle) * speed, life, age: 0, color, radius: 0.7 });
    }
    // A hidden tab gets frames, but draws none.
    this.#sparks = this.#sparks.slice(-400);
  }

  #restyle() {
    // A canvas cannot read light-dark(), but the computed color has the answer.
    const resolve = (/** @type {string} */ name) => {
      this.#canvas.style.color = `var(--${name})`;
      return getComputedStyle(this.#canvas).color;
    };
    const names = ["surface", "line", "text", "muted", "teal", "coral", "on-team", "coin", "coin-edge"];
    this.#colors = Object.fromEntries(names.map((name) => [name, resolve(name)]));
    this.#canvas.width = this.#canvas.height = Math.round(this.#canvas.clientWidth * devicePixelRatio);
    this.#schedule();
  }

  #schedule() {
    if (this.#scheduled || !this.#colors.text) return;
    this.#scheduled = true;
    requestAnimationFrame((now) => {
      this.#scheduled = false;
      this.#draw(Math.min((now - this.#drawnAt) / 1000, 0.1));
      this.#drawnAt = now;
      if (this.#sparks.length > 0 || now - this.#framedAt < 500) this.#schedule();
    });
  }

  /** @param {number} elapsed */
  #draw(elapsed) {
    const { side } = this.#rules;
    const scale = this.#canvas.width / side;
    const jolt = () => (Math.random() - 0.5) * this.#shake * scale;
    this.#shake = Math.max(0, this.#shake - 5 * elapsed);
    this.#pen.setTransform(scale, 0, 0, scale, jolt(), jolt());
    this.#pen.clearRect(-5, -5, side + 10, side + 10);
    this.#drawGround();
    this.#coins = glide(this.#coins, this.#frame.coins, elapsed);
    this.#players = glide(this.#players, this.#frame.players, elapsed);
    for (const coin of this.#coins.values()) this.#drawCoin(coin.x, coin.y, this.#rules.coinRadius * Math.min(1, 0.2 + coin.age * 5));
    for (const player of this.#players.values()) this.#drawPlayer(player);
    this.#drawSparks(elapsed);
    for (const player of this.#players.values()) this.#drawName(player);
    this.#drawAdvice();
  }

  #drawGround() {
    const { side, baseRadius, teams } = this.#rules;
    for (let x = 10; x < side; x += 10) {
      for (let y = 10; y < side; y += 10) this.#disc(x, y, 0.3, "line");
    }
    this.#ring(side / 2, side / 2, 15, "line", 0.3);
    teams.forEach((team, index) => {
      this.#disc(index * side, side / 2, baseRadius, team, 0.18);
      this.#ring(index * side, side / 2, baseRadius, team, 0.45);
    });
  }

  /** @param {number} x @param {number} y @param {number} radius */
  #drawCoin(x, y, radius) {
    this.#disc(x, y, radius, "coin");
    this.#ring(x, y, radius, "coin-edge", radius / 6);
    if (radius > 1.2) this.#ring(x, y, radius / 2, "coin-edge", radius / 10);
  }

  /** @param {Player & Motion} player */
  #drawPlayer({ id, x, y, age, team, carried, charge, stunned, lookX, lookY }) {
    const { playerRadius: radius, mostCarried, teams, you } = this.#rules;
    this.#disc(x, y, radius, teams[team], stunned ? 0.45 : 1);
    for (const side of [-1, 1]) {
      const [eyeX, eyeY] = [x + side * 1.1 + lookX, y - 0.4 + lookY];
      if (stunned) this.#label("×", eyeX, eyeY, 2.4, "text");
      else this.#disc(eyeX, eyeY, 0.6, "on-team");
    }
    if (id === you) this.#ring(x, y, radius + 0.8, charge < 1 ? "muted" : "text", 0.45, charge);
    for (let i = 0; i < carried; i++) {
      const angle = (calm.matches ? 0 : age * 2.5) + (i / mostCarried) * turn;
      this.#drawCoin(x + Math.cos(angle) * (radius + 2), y + Math.sin(angle) * (radius + 2), 1);
    }
  }

  /** @param {Player} player */
  #drawName({ id, x, y, name }) {
    const isMe = id === this.#rules.you;
    const letters = [...name];
    this.#label(letters.length > 16 ? `${letters.slice(0, 15).join("")}…` : name, x, y < 10 ? y + 8 : y - 7.6, isMe ? 2.9 : 2.3, isMe ? "text" : "muted");
  }

  /** @param {number} elapsed */
  #drawSparks(elapsed) {
    this.#sparks = this.#sparks.filter((spark) => (spark.age += elapsed) < spark.life);
    for (const spark of this.#sparks) {
      const left = 1 - spark.age / spark.life;
      spark.x += spark.dx * elapsed * left;
      spark.y += spark.dy * elapsed * left;
      if (spark.text) this.#label(spark.text, spark.x, spark.y, 6, spark.color);
      else this.#disc(spark.x, spark.y, spark.radius ?? 0, spark.color, left * 0.7);
    }
  }

  #drawAdvice() {
    const { side, teams, you, mostCarried } = this.#rules;
    const me = this.#players.get(you);
    if (!me) return;
    if (this.#frame.countdown > 0) {
      this.#label(String(Math.ceil(this.#frame.countdown)), side / 2, side / 2, 20, "text");
      this.#label(`You are ${teams[me.team]}. Bring coins to the ${me.team ? "right" : "left"} base.`, side / 2, 24, 3.5, teams[me.team]);
    } else if (me.carried === mostCarried) {
      this.#label("Your hands are full. Run home!", side / 2, 6, 4, teams[me.team]);
    }
  }

  /** @param {number} x @param {number} y @param {number} radius @param {string} color */
  #disc(x, y, radius, color, opacity = 1) {
    const pen = this.#pen;
    Object.assign(pen, { fillStyle: this.#colors[color], globalAlpha: opacity });
    pen.beginPath();
    pen.arc(x, y, radius, 0, turn);
    pen.fill();
    pen.globalAlpha = 1;
  }

  /** @param {number} x @param {number} y @param {number} radius @param {string} color @param {number} lineWidth */
  #ring(x, y, radius, color, lineWidth, share = 1) {
    const pen = this.#pen;
    Object.assign(pen, { strokeStyle: this.#colors[color], lineWidth });
    pen.beginPath();
    pen.arc(x, y, radius, -turn / 4, (share - 1 / 4) * turn);
    pen.stroke();
  }

  /**
   * Stays inside the field and readable on a phone. It draws in pixels, because browsers set tiny fonts badly.
   * @param {string} text @param {number} x @param {number} y @param {number} size @param {string} color
   */
  #label(text, x, y, size, color) {
    const pen = this.#pen;
    const width = this.#canvas.width;
    const scale = width / this.#rules.side;
    const pixels = Math.max(size * scale, 11 * devicePixelRatio);
    pen.save();
    pen.resetTransform();
    Object.assign(pen, {
      font: `600 ${pixels}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle", lineJoin: "round",
      lineWidth: pixels / 5, strokeStyle: this.#colors.surface, fillStyle: this.#colors[color],
    });
    const half = pen.measureText(text).width / 2 + scale;
    const [atX, atY] = [Math.min(Math.max(x * scale, half), width - half), y * scale];
    pen.strokeText(text, atX, atY);
    pen.fillText(text, atX, atY);
    pen.restore();
  }
}

/**
 * Moves what is shown of each thing towards where the server has it, and turns its eyes that way.
 * @template {Spot} Thing
 * @param {Map<number, Thing & Motion>} shown @param {Thing[]} things @param {number} elapsed
 */
function glide(shown, things, elapsed) {
  const share = 1 - Math.exp(-28 * elapsed);
  return new Map(things.map((thing) => {
    const { x, y, age, lookX, lookY } = shown.get(thing.id) ?? { ...thing, age: 0, lookX: 0, lookY: 0 };
    const [dx, dy] = [thing.x - x, thing.y - y];
    const distance = Math.max(Math.hypot(dx, dy), 0.5);
    const look = (/** @type {number} */ old, /** @type {number} */ delta) => old + ((0.9 * delta) / distance - old) * share * 0.5;
    return [thing.id, { ...thing, x: x + dx * share, y: y + dy * share, age: age + elapsed, lookX: look(lookX, dx), lookY: look(lookY, dy) }];
  }));
}
