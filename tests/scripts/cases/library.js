#!/usr/bin/env node
const crypto = require("node:crypto");
const { shout } = require("./helpers/shared");

const order = [];
const double = async (value) => (await value) * 2;
const pair = async (left, { right = 2 } = {}) => ({ left, right });

class Counter {
  count = 1;
  static async make() {
    return new Counter();
  }
  async add(...steps) {
    const add = async (step) => {
      this.count += await step;
    };
    for (const step of steps) await add(step);
    return this.count;
  }
}

async function fail() {
  try {
    await Promise.reject(new Error("refused"));
  } finally {
    order.push("finally");
  }
}

async function main() {
  let input = "";
  for await (const chunk of process.stdin) input += chunk;
  console.log(shout(JSON.parse(input).prompt), `a${await double(2)}/* kept */`, /\/\/ kept/.source);
  console.log(await (await Counter.make()).add(1, double(1)), JSON.stringify(await Promise.all([pair(1), 2])));
  await fail().catch((error) => order.push(error.message));
  await Promise.all([(async () => Promise.resolve())().then(() => order.push(1)), pair().then(() => order.push(2))]);
  console.log(order.join(), null, undefined, 1e21, 0.1 + 0.2, new Date("2024-02-29T01:02:03.004Z").toISOString());
  for (const name of ["sha1", "sha256"]) console.log(crypto.createHash(name).update("é").update(input).digest("hex"));
  console.log(crypto.randomUUID().length, Buffer.byteLength("é😀"), Buffer.from("w6k=", "base64").toString());
  console.log("%s is %d%% %s", "it", 1.5, null, "more", Buffer.from("ab1z", "hex").length);
  console.log(new Date("2024-01-01T10:00:00.123456+05:30").getTime(), new Date(2024, 0).constructor === Date);
  process.env.COUNT = 1;
  console.log(process.env.COUNT + 1, [3, 10, 2].sort((a, b) => a - b).join());
  process.stdout.write("last\n", () => process.exit(0));
}

main();
order.push("first");
