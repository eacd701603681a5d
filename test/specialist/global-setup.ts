export { ensureSpecialistWeights as setup } from "../support/specialist";
