import { NodeGroupError } from "../../model/errors";

export class KubeconfigError extends NodeGroupError {
  /** `problem` follows the kubeconfig's name in a sentence, and quotes nothing in it. */
  constructor(readonly problem: string) {
    super(`the kubeconfig ${problem}.`);
  }
}
