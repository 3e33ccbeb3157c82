// Integrates 4 / (1 + x^2) over each bin of [0, 1] by the midpoint rule. A thread takes one bin, and of its samples
// only those that fall to this rank. The sum over all ranks is the bin's area.
extern "C" __global__ void integrate(double* areas, int bins, int samplesPerBin, int rank, int ranks) {
  int bin = blockIdx.x * blockDim.x + threadIdx.x;
  if (bin >= bins) return;
  double width = 1.0 / bins / samplesPerBin;
  double sum = 0;
  for (int sample = rank; sample < samplesPerBin; sample += ranks) {
    double x = (1.0 * bin * samplesPerBin + sample + 0.5) * width;
    sum += 4 / (1 + x * x);
  }
  areas[bin] = sum * width;
}
