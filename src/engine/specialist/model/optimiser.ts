import { createZeros, type Floats, type Tensors } from "../safetensors";

const BETA1 = 0.9;
const BETA2 = 0.999;
const EPSILON = 1e-8;
const MAX_NORM = 1;
const WARM_UP = 0.05;

/** The learning-rate factor for `step` (from 1): linear warm-up, then linear decay. */
export function getLearningRateFactor(step: number, steps: number): number {
  const warmUpSteps = Math.ceil(WARM_UP * steps);
  return Math.min(step / warmUpSteps, (steps - step + 1) / (steps - warmUpSteps + 1));
}

export interface Update {
  /** Counted from 1. */
  step: number;
  rate: number;
  weightDecay: number;
}

/** PyTorch's AdamW after its `clip_grad_norm_`, in place. Biases and norms do not decay. */
export class AdamW {
  /** `moments` holds `mean.NAME` and `square.NAME` for each weight, or nothing before the first step. */
  constructor(
    private readonly weights: Tensors,
    readonly moments: Tensors = new Map(),
  ) {}

  /** `norm` is the global norm of the gradients. */
  update(gradients: Record<string, Floats>, norm: number, { step, rate, weightDecay }: Update): void {
    const clip = Math.min(1, MAX_NORM / (norm + 1e-6));
    const correction = Math.sqrt(1 - BETA2 ** step);
    const stepSize = (rate * correction) / (1 - BETA1 ** step);
    for (const [name, { dims, data }] of this.weights) {
      const mean = this.getMoment(`mean.${name}`, dims);
      const square = this.getMoment(`square.${name}`, dims);
      const decayFactor = dims.length > 1 ? 1 - rate * weightDecay : 1;
      updateWeights(data, gradients[name]!.data, mean, square, clip, decayFactor, stepSize, EPSILON * correction);
    }
  }

  private getMoment(name: string, dims: readonly number[]): Float32Array {
    if (!this.moments.has(name)) this.moments.set(name, createZeros(...dims));
    return this.moments.get(name)!.data;
  }
}

function updateWeights(
  weights: Float32Array,
  gradients: Float32Array,
  means: Float32Array,
  squares: Float32Array,
  clip: number,
  decayFactor: number,
  stepSize: number,
  epsilon: number,
): void {
  const beta1 = BETA1;
  const beta2 = BETA2;
  for (let i = 0; i < weights.length; i++) {
    const gradient = gradients[i]! * clip;
    const mean = (means[i] = beta1 * means[i]! + (1 - beta1) * gradient);
    const square = (squares[i] = beta2 * squares[i]! + (1 - beta2) * gradient * gradient);
    weights[i] = decayFactor * weights[i]! - (stepSize * mean) / (Math.sqrt(square) + epsilon);
  }
}
