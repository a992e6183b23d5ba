// Loads the source of Node's own modules, and keeps each line of a file as a string.
for (const name of ["assert", "child_process", "crypto", "https", "readline", "zlib"]) require(name);
globalThis.kept = require("fs").readFileSync(process.argv[2], "utf8").split("\n");
console.log("ready");
process.stdin.resume();
