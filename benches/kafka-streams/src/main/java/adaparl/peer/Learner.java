package adaparl.peer;

import java.util.Arrays;
import java.util.stream.IntStream;

/** pipeline/edge/src/learn under the adaparl policy. One object serves every user of a task in turn. */
final class Learner {
    static final int STATES = 4, ACTIONS = 21, CELLS = STATES * ACTIONS;
    /** The actions within the default margin of the Awake and Asleep temperatures: 61 to 73 °F. */
    static final int FIRST_ALLOWED = 1, LAST_ALLOWED = 13;

    private static final double ALPHA = 0.01, GAMMA = 0.001, ZETA = 0.6, LAMBDA_PERCENT = 80;
    private static final double EPSILON_MAX = 0.9, EPSILON_MIN = 0.1, EPSILON_DECAY = 0.01;
    private static final int MEMORY_STEPS = 14_400;
    private static final double[] N_LOG_N =
            IntStream.rangeClosed(0, MEMORY_STEPS).mapToDouble(n -> n == 0 ? 0 : n * (Math.log(n) / Math.log(2))).toArray();

    final float[] q = new float[CELLS];
    final int[] counts = new int[CELLS];
    final Parabola growth = new Parabola();
    long firstStep, lastStep, updates;
    int total;
    double terms;
    /** The last choice, and the information after it if that had reached λ. */
    int state, action;
    double leakBits;
    /** Of the last step. They are not stored. */
    double miBits, lambdaBits;
    boolean explored;

    /** Settles the last choice with `reward`, unless that is NaN, then makes the next. */
    void step(long step, int nextState, double reward, Noise noise) {
        if (!Double.isNaN(reward)) {
            double shaped = Double.isNaN(leakBits) ? reward : (1 - ZETA) * reward - ZETA * leakBits;
            double value = q[state * ACTIONS + action];
            q[state * ACTIONS + action] = (float) (value + ALPHA * (shaped + GAMMA * best(nextState) - value));
            updates++;
        }
        lastStep = step;
        state = nextState;
        action = choose(noise);
        if (total >= MEMORY_STEPS) {
            halve();
        }
        terms += rise(counts[state * ACTIONS + action]) - rise(inState(state)) - rise(ofAction(action));
        counts[state * ACTIONS + action]++;
        total++;
        miBits = Math.max(0, (N_LOG_N[total] + terms) / total);
        growth.add(miBits);
        lambdaBits = growth.maximum() * LAMBDA_PERCENT / 100;
        leakBits = miBits >= lambdaBits ? miBits : Double.NaN;
    }

    private int choose(Noise noise) {
        explored = noise.share() < EPSILON_MIN + (EPSILON_MAX - EPSILON_MIN) * Math.exp(-EPSILON_DECAY * updates);
        if (explored) {
            return FIRST_ALLOWED + noise.below(LAST_ALLOWED - FIRST_ALLOWED + 1);
        }
        float best = best(state);
        int tied = 0;
        for (int each = FIRST_ALLOWED; each <= LAST_ALLOWED; each++) {
            tied += q[state * ACTIONS + each] == best ? 1 : 0;
        }
        for (int each = FIRST_ALLOWED, pick = noise.below(tied); ; each++) {
            if (q[state * ACTIONS + each] == best && pick-- == 0) {
                return each;
            }
        }
    }

    private float best(int row) {
        float best = -Float.MAX_VALUE;
        for (int cell = row * ACTIONS + FIRST_ALLOWED; cell <= row * ACTIONS + LAST_ALLOWED; cell++) {
            best = q[cell] > best ? q[cell] : best;
        }
        return best;
    }

    private void halve() {
        Arrays.setAll(counts, cell -> counts[cell] / 2);
        total = IntStream.of(counts).sum();
        terms = IntStream.of(counts).mapToDouble(n -> N_LOG_N[n]).sum()
                - IntStream.range(0, STATES).mapToDouble(row -> N_LOG_N[inState(row)]).sum()
                - IntStream.range(0, ACTIONS).mapToDouble(column -> N_LOG_N[ofAction(column)]).sum();
        growth.halve();
    }

    private static double rise(int n) {
        return N_LOG_N[n + 1] - N_LOG_N[n];
    }

    private int inState(int row) {
        int sum = 0;
        for (int cell = row * ACTIONS; cell < (row + 1) * ACTIONS; cell++) {
            sum += counts[cell];
        }
        return sum;
    }

    private int ofAction(int column) {
        int sum = 0;
        for (int cell = column; cell < CELLS; cell += ACTIONS) {
            sum += counts[cell];
        }
        return sum;
    }
}
