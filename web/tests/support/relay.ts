import { connect, createServer, type Socket } from "node:net";
import { listen } from "./listen";

/** The network between the browser and the server, which a test can take away. */
export class Relay {
  url = "";
  target = "";
  private up = true;
  private sockets = new Set<Socket>();

  async start(): Promise<this> {
    this.url = await listen(createServer((browser) => this.join(browser)));
    return this;
  }

  cut(): void {
    this.up = false;
    for (const socket of this.sockets) socket.destroy();
  }

  restore(): void {
    this.up = true;
  }

  private join(browser: Socket): void {
    if (!this.up) return void browser.destroy();
    const server = connect(Number(new URL(this.target).port), "127.0.0.1");
    for (const [from, to] of [
      [browser, server],
      [server, browser],
    ] as const) {
      this.sockets.add(from.setNoDelay());
      from.on("error", () => to.destroy()).on("close", () => this.sockets.delete(from));
      from.pipe(to);
    }
  }
}
