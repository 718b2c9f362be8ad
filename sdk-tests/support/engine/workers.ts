import { expect } from "chai";
import type { Message } from "../engine";
import type { Scene } from "./scene";

/** One group that a suite takes through several steps, in order. */
export class Workers {
  cluster = {};
  /** Those of the last `up`. They are `any` because they come back from the engine as JSON. */
  outputs: Record<string, any> = {};
  private group: object = { minSize: 3, maxSize: 5, taints: ["class=limited:PreferNoSchedule"] };

  constructor(private readonly scene: Scene) {}

  args(change = {}) {
    return this.scene.args({ workers: { ...this.group, ...change } }, this.cluster);
  }

  /** The change stays for the steps that follow. */
  async up(change = {}, onMessage?: (message: Message) => void) {
    this.group = { ...this.group, ...change };
    const result = await this.scene.stack.up(this.args(), { onMessage });
    this.outputs = result.outputs.workers;
    return result;
  }

  async expectNothingToDo() {
    const { stack } = this.scene;
    const { lastRollout } = this.outputs;
    const writes = this.scene.recordWrites();
    expect((await stack.refresh()).changes, "refresh").to.deep.equal({});
    expect((await stack.preview(this.args())).changes, "preview").to.deep.equal({});
    expect((await this.up()).changes, "up").to.deep.equal({});
    expect(writes()).to.be.empty;
    expect(this.outputs.lastRollout).to.deep.equal(lastRollout);
  }
}
