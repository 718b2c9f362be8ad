// Preloaded, it ends the process at its first connection, even one whose failure would be caught.
require("node:net").Socket.prototype.connect = () => {
  console.error(new Error("a connection was opened"));
  process.exit(1);
};
