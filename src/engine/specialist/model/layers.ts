// The operations that the models are made of, each with its derivative. `d` is the gradient of the result.
import { Graph, TYPES, type Value } from "./graph";

export class Layers extends Graph {
  /** The length of one axis, for `reshape`. */
  getLength(x: Value, axis: number): Value {
    return this.addOp("Shape", [x], { start: axis, end: axis + 1 });
  }

  reshape(x: Value, ...dims: (number | Value)[]): Value {
    const lengths = dims.map((length) => (typeof length === "number" ? this.addInts(length) : length));
    const shape = this.addOp("Concat", lengths, { axis: 0 });
    return this.derive(this.addOp("Reshape", [x, shape]), [x, (d) => this.reshapeLike(d, x)]);
  }

  transpose(x: Value, ...perm: number[]): Value {
    const back = perm.map((_, axis) => perm.indexOf(axis));
    return this.derive(this.addOp("Transpose", [x], { perm }), [
      x,
      (d) => this.addOp("Transpose", [d], { perm: back }),
    ]);
  }

  /** `b` may be broadcast, along the axes `broadcastAxes`. */
  add(a: Value, b: Value, broadcastAxes?: number[]): Value {
    return this.derive(this.addOp("Add", [a, b]), [a, (d) => d], [b, (d) => this.sumTo(d, b, broadcastAxes)]);
  }

  subtract(a: Value, b: Value): Value {
    return this.derive(this.addOp("Sub", [a, b]), [a, (d) => d], [b, (d) => this.addOp("Neg", [d])]);
  }

  multiply(a: Value, b: Value, broadcastAxes?: number[]): Value {
    return this.derive(
      this.multiplyAll(a, b),
      [a, (d) => this.multiplyAll(d, b)],
      [b, (d) => this.sumTo(this.multiplyAll(d, a), b, broadcastAxes)],
    );
  }

  /** Rows times `NAME.weight`, which is [outputs, inputs] as in PyTorch. */
  linear(x: Value, name: string): Value {
    const weight = this.getWeight(`${name}.weight`);
    return this.derive(
      this.addOp("Gemm", [x, weight], { transB: 1 }),
      [x, (d) => this.addOp("Gemm", [d, weight])],
      [weight, (d) => this.addOp("Gemm", [d, x], { transA: 1 })],
    );
  }

  /** `linear`, plus `NAME.bias`. */
  affine(x: Value, name: string): Value {
    return this.add(this.linear(x, name), this.getWeight(`${name}.bias`), [0]);
  }

  /** A product for each matrix in two stacks of the same `rank`; `flip` transposes those of `b`. */
  matmul(a: Value, b: Value, rank: 3 | 4, flip = false): Value {
    // The runtime folds these transposes into the product.
    const transposeMatrices = (x: Value) =>
      this.addOp("Transpose", [x], { perm: rank === 3 ? [0, 2, 1] : [0, 1, 3, 2] });
    const multiplyMatrices = (left: Value, right: Value) => this.addOp("MatMul", [left, right]);
    return this.derive(
      multiplyMatrices(a, flip ? transposeMatrices(b) : b),
      [a, (d) => multiplyMatrices(d, flip ? b : transposeMatrices(b))],
      [b, (d) => (flip ? multiplyMatrices(transposeMatrices(d), a) : multiplyMatrices(transposeMatrices(a), d))],
    );
  }

  softmax(x: Value): Value {
    const y = this.addOp("Softmax", [x]);
    return this.derive(y, [
      x,
      (d) => this.multiplyAll(y, this.addOp("Sub", [d, this.sumRows(this.multiplyAll(d, y))])),
    ]);
  }

  sigmoid(x: Value): Value {
    const y = this.addOp("Sigmoid", [x]);
    return this.derive(y, [x, (d) => this.multiplyAll(d, y, this.addOp("Sub", [this.addFloat(1), y]))]);
  }

  relu(x: Value): Value {
    const y = this.addOp("Relu", [x]);
    return this.derive(y, [x, (d) => this.multiplyAll(d, this.addOp("Sign", [y]))]);
  }

  /** GELU's tanh form, which is x · sigmoid(x · (a + b x²)). */
  gelu(x: Value): Value {
    const a = 2 * Math.sqrt(2 / Math.PI);
    const y = this.addOp("Gelu", [x], { approximate: "tanh" });
    const backward = (d: Value) => {
      const square = this.multiplyAll(x, x);
      const computePolynomial = (b: number) =>
        this.addOp("Add", [this.multiplyAll(square, this.addFloat(b)), this.addFloat(a)]);
      const gate = this.addOp("Sigmoid", [this.multiplyAll(x, computePolynomial(a * 0.044715))]);
      const gateTerm = this.multiplyAll(
        y,
        this.addOp("Sub", [this.addFloat(1), gate]),
        computePolynomial(3 * a * 0.044715),
      );
      return this.multiplyAll(d, this.addOp("Add", [gate, gateTerm]));
    };
    return this.derive(y, [x, backward]);
  }

  /** T5's layer norm of rows: no mean is taken off, and there is no bias. */
  rmsNorm(x: Value, name: string, epsilon: number): Value {
    const averageRows = (rows: Value) => this.addOp("ReduceMean", [rows, this.addInts(-1)]);
    const size = this.addOp("Sqrt", [this.addOp("Add", [averageRows(this.multiplyAll(x, x)), this.addFloat(epsilon)])]);
    const scale = this.addOp("Reciprocal", [size]);
    const unit = this.multiplyAll(x, scale);
    const backward = (d: Value) =>
      this.multiplyAll(this.addOp("Sub", [d, this.multiplyAll(unit, averageRows(this.multiplyAll(d, unit)))]), scale);
    return this.multiply(this.derive(unit, [x, backward]), this.getWeight(`${name}.weight`), [0]);
  }

  /** The rows of `table` that a list of `ids` names. */
  gatherRows(table: Value, ids: Value): Value {
    // Repeats are summed by a product, because a parallel scatter would race on them.
    const backward = (d: Value) => {
      const all = this.addOp("Cast", [ids], { to: TYPES.int64 });
      const distinct = this.addOp("Unsqueeze", [this.addOp("Unique", [all]), this.addInts(1)]);
      const uses = this.addOp("Cast", [this.addOp("Equal", [distinct, all])], { to: TYPES.float });
      return this.addOp("ScatterND", [this.createZerosLike(table), distinct, this.addOp("MatMul", [uses, d])]);
    };
    return this.derive(this.addOp("Gather", [table, ids]), [table, backward]);
  }

  /** The `k` largest of each row, and their columns. */
  topK(x: Value, k: number): { values: Value; columns: Value } {
    const [values, columns] = this.addOpWithOutputs(2, "TopK", [x, this.addInts(k)]) as [Value, Value];
    this.derive(values, [x, (d) => this.scatter(x, columns, d)]);
    return { values, columns };
  }

  /** Zeros in the shape of `like`, with `values` in the `columns` of each row. */
  scatter(like: Value, columns: Value, values: Value): Value {
    return this.addOp("ScatterElements", [this.createZerosLike(like), columns, values], { axis: 1 });
  }

  /**
   * Moves rows between two orders. `choices` is [rows, k], of numbers below `groups`. `dispatch` copies each row to the
   * groups that it chose; `combine` takes one result for each copy, and gives them back as [rows, k, width].
   */
  computeRoutes(choices: Value, k: number, groups: number, width: number) {
    const argsort = (x: Value) => this.addOpWithOutputs(2, "TopK", [x, this.getLength(x, 0)], { largest: 0 })[1]!;
    const flat = this.reshape(choices, -1);
    const order = argsort(flat);
    const inverse = argsort(order);
    const matches = this.addOp("Equal", [this.reshape(flat, -1, 1), this.addInts(...Array(groups).keys())]);
    const counts = this.sum(this.addOp("Cast", [matches], { to: TYPES.int64 }), 0);
    const split = (x: Value, rows: Value) =>
      this.addOpWithOutputs(groups, "Split", [this.addOp("Gather", [x, rows]), counts]);
    const join = (parts: Value[]) =>
      this.reshape(this.addOp("Gather", [this.addOp("Concat", parts, { axis: 0 }), inverse]), -1, k, width);
    return {
      dispatch: (x: Value) =>
        this.derive(split(x, this.addOp("Div", [order, this.addInt(k)])), [x, (...d) => this.sum(join(d), 1)]),
      combine: (parts: Value[]) => {
        let shares: Value[] | undefined;
        const share = (d: Value, group: number) => (shares ??= split(this.reshape(d, -1, width), order))[group]!;
        return this.derive(
          join(parts),
          ...parts.map((part, group): [Value, (d: Value) => Value] => [part, (d) => share(d, group)]),
        );
      },
    };
  }

  /** The negative log-likelihood of each row's label, and the mean of those. */
  crossEntropy(logits: Value, labels: Value): { each: Value; mean: Value } {
    const columns = this.reshape(labels, -1, 1);
    const gatherTargets = (x: Value) => this.addOp("GatherElements", [x, columns], { axis: 1 });
    const each = this.addOp("Neg", [gatherTargets(this.addOp("LogSoftmax", [logits]))]);
    const backward = (d: Value) => {
      const probabilities = this.addOp("Softmax", [logits]);
      const errors = this.addOp("Sub", [gatherTargets(probabilities), this.addFloat(1)]);
      const count = this.addOp("Cast", [this.getLength(labels, 0)], { to: TYPES.float });
      return this.multiplyAll(
        this.addOp("ScatterElements", [probabilities, columns, errors], { axis: 1 }),
        this.addOp("Div", [d, count]),
      );
    };
    return { each, mean: this.derive(this.addOp("ReduceMean", [each], { keepdims: 0 }), [logits, backward]) };
  }

  private multiplyAll(...factors: Value[]): Value {
    return factors.reduce((product, factor) => this.addOp("Mul", [product, factor]));
  }

  private sum(x: Value, ...axes: number[]): Value {
    return this.addOp("ReduceSum", [x, this.addInts(...axes)], { keepdims: 0 });
  }

  private sumRows(x: Value): Value {
    return this.addOp("ReduceSum", [x, this.addInts(-1)]);
  }

  private sumTo(d: Value, like: Value, broadcastAxes?: number[]): Value {
    return broadcastAxes ? this.reshapeLike(this.sum(d, ...broadcastAxes), like) : d;
  }

  private reshapeLike(x: Value, like: Value): Value {
    return this.addOp("Reshape", [x, this.addOp("Shape", [like])]);
  }

  private createZerosLike(x: Value): Value {
    return this.addOp("ConstantOfShape", [this.addOp("Shape", [x])]);
  }
}
