const { execFileSync } = require("node:child_process");

/**
 * SIGKILLs every descendant of `root`, then `root`. A process group would not do: the engine gives
 * each plugin a group of its own. Parents go before their children, so that the engine cannot
 * record the death of a provider.
 *
 * @param {number} root
 */
function killTree(root) {
  const table = execFileSync("ps", ["-A", "-o", "pid=", "-o", "ppid="], { encoding: "utf8" });
  const processes = table.split("\n").map((row) => row.trim().split(/\s+/).map(Number));
  const tree = [root];
  for (const parent of tree) {
    for (const [pid, ppid] of processes) if (pid && ppid === parent) tree.push(pid);
  }
  for (const pid of [...tree.slice(1), root]) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It has ended since it was listed.
    }
  }
}

module.exports = { killTree };
