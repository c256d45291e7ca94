const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

function attempt(operation) {
  try {
    console.log(JSON.stringify(operation()));
  } catch (error) {
    console.log(error.code, error.errno, error.syscall, error.path, error.message);
  }
}

attempt(() => fs.mkdirSync(path.resolve("out/a/b"), { recursive: true }));
attempt(() => fs.mkdirSync("out/a", { recursive: true }));
fs.writeFileSync("out/a/one.md", "\ufeffé\ud800\r\n");
fs.appendFileSync("out/a/one.md", Buffer.from([0xff, 0x41, 0xe2, 0x82]));
for (const file of ["out/a/one.md", "out/none", "out/none/x", "out/a", "out/a/one.md/x", ""]) {
  attempt(() => fs.readFileSync(file, "utf8"));
  attempt(() => fs.readFileSync(file).toString("hex"));
  attempt(() => [fs.existsSync(file), fs.statSync(file).isFile(), fs.lstatSync(file).isDirectory()]);
  attempt(() => fs.readdirSync(file));
  attempt(() => fs.realpathSync(file));
}
attempt(() => fs.mkdirSync("out/a"));
attempt(() => fs.mkdirSync("out/a/one.md", { recursive: true }));
attempt(() => fs.writeFileSync("out/a/one.md", "", { flag: "wx" }));
attempt(() => fs.writeFileSync("out/a", ""));
attempt(() => fs.renameSync("out/none", "out/other"));
attempt(() => fs.unlinkSync("out/a"));
attempt(() => fs.statSync("out/none", { throwIfNoEntry: false }));

fs.renameSync("out/a/one.md", "out/two.md");
const [descriptor, buffer] = [fs.openSync("out/two.md", "r"), Buffer.alloc(8)];
console.log(fs.readSync(descriptor, buffer, 1, 4, 3), buffer.toString("utf8", 1, 3), fs.statSync("out/two.md").size);
fs.closeSync(descriptor);
console.log(os.homedir(), os.tmpdir(), path.relative("/a/b", "/a/c"), JSON.stringify(path.parse("/a/.b.c")));
console.log(JSON.parse(fs.readFileSync(0, "utf-8")).prompt, process.argv.slice(2).join(), path.basename(__filename));
