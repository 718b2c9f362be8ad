export { KUBERNETES_VERSION, tool, type ToolName } from "../../scripts/tools";
