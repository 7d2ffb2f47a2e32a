// What a backend does once it has signed a player in. With BERTH_URL and BERTH_TOKEN set: node token.mjs alice 1200

const [player, skill = "1000"] = process.argv.slice(2);

const response = await fetch(`${process.env.BERTH_URL}/berth.v1.AccessService/CreateToken`, {
  method: "POST",
  headers: { Authorization: `Bearer ${process.env.BERTH_TOKEN}`, "Content-Type": "application/json" },
  body: JSON.stringify({ role: "player", player, attributes: { skill: Number(skill) } }),
});
const answer = await response.json();
if (!response.ok) throw new Error(answer.message);
console.log(answer.secret);
