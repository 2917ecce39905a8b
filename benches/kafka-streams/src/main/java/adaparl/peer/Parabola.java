package adaparl.peer;

import java.util.Arrays;

/** pipeline/edge/src/learn/parabola.rs: a least-squares parabola from running sums over each value's age. */
final class Parabola {
    final double[] ages = new double[5], values = new double[3];

    void add(double value) {
        growOlder(ages);
        growOlder(values);
        ages[0] += 1;
        values[0] += value;
    }

    void halve() {
        Arrays.setAll(ages, k -> ages[k] / 2);
        Arrays.setAll(values, k -> values[k] / 2);
    }

    double maximum() {
        double n = ages[0], s1 = ages[1], s2 = ages[2], y0 = values[0], y1 = values[1];
        if (n < 3) {
            return Math.max(y1, y0 - y1);
        }
        double xx = s2 - s1 * s1 / n, xq = ages[3] - s1 * s2 / n, qq = ages[4] - s2 * s2 / n;
        double xy = y1 - s1 * y0 / n, qy = values[2] - s2 * y0 / n;
        double determinant = xx * qq - xq * xq;
        double slope = (xy * qq - qy * xq) / determinant, bend = (qy * xx - xy * xq) / determinant;
        double level = (y0 - slope * s1 - bend * s2) / n, oldest = n - 1;
        double vertex = bend < 0 ? Math.min(Math.max(-slope / (2 * bend), 0), oldest) : 0;
        return level + Math.max((slope + bend * vertex) * vertex, (slope + bend * oldest) * oldest);
    }

    private static void growOlder(double[] sums) {
        for (int done = 1; done < sums.length; done++) {
            for (int k = sums.length - 1; k >= done; k--) {
                sums[k] += sums[k - 1];
            }
        }
    }
}
