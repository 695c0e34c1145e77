import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import "plughost";

const hoard = [];

export const read = (_ctx, { at }) => readFileSync(at, "utf8");

export const write = (_ctx, { at }) => writeFileSync(`${at || tmpdir()}/written`, "x");

export async function send(_ctx, { over, at }) {
  if (over === "udp") {
    const socket = createSocket("udp4");
    await new Promise((resolve, reject) => {
      socket.on("error", reject);
      socket.send("x", Number(at), "127.0.0.1", (error) => (error ? reject(error) : resolve()));
    });
    return void socket.close();
  }
  const socket = over === "unix" ? connect(at) : connect(Number(at), "127.0.0.1");
  await once(socket, "connect");
  socket.destroy();
}

export function leak(_ctx, { mb }) {
  for (let i = 0; i < mb; i++) hoard.push(Buffer.alloc(2 ** 20, 1));
}
