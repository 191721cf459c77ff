// The benchmark's baseline: the least that a durable hub in Node does. For each webhook it checks
// the HMAC, parses the JSON, appends a line with one fsync, and sends that to every subscriber.

import fs from "node:fs";
import http from "node:http";
import { WebSocketServer } from "ws";
import { sign } from "./hub.js";

const log = fs.openSync("baseline.log", "a");
let seq = 0;

const server = http.createServer((request, response) => {
  const pieces = [];
  request.on("data", (piece) => pieces.push(piece));
  request.on("end", () => {
    const body = Buffer.concat(pieces);
    if (sign(body) !== request.headers["x-hub-signature-256"]) return response.writeHead(401).end();
    const { action, repository } = JSON.parse(body);
    const event = request.headers["x-github-event"];
    const frame = JSON.stringify({ event, action, repo: repository?.full_name, seq: ++seq });
    fs.writeSync(log, `${frame}\n`);
    fs.fsyncSync(log);
    for (const socket of subscribers.clients) socket.send(frame);
    response.writeHead(202, { "content-length": 2 }).end("{}");
  });
});
const subscribers = new WebSocketServer({ server });
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
