declare module "jstat" {
  const jStat: {
    normal: {
      cdf(x: number, mean: number, deviation: number): number;
      inv(p: number, mean: number, deviation: number): number;
    };
    ibeta(x: number, a: number, b: number): number;
    chisquare: { cdf(x: number, freedom: number): number };
    studentt: { cdf(x: number, freedom: number): number; inv(p: number, freedom: number): number };
  };
  export default jStat;
}
