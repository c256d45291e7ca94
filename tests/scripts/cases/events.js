const chunks = [];
process.stdin.on("data", (chunk) => chunks.push(chunk));
process.stdin.on("end", () => {
  console.log(JSON.parse(Buffer.concat(chunks).toString()).prompt, process.stdin.isTTY);
  try {
    process.exit();
  } finally {
    console.log("never");
  }
});
Promise.resolve().then(() => console.log("before any input"));
