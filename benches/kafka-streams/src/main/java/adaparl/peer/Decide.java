package adaparl.peer;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/** Observations in; an action and a decision out for each, and a snapshot for each or every nth. The thermostat has its default config. */
final class Decide implements Processor<byte[], byte[], byte[], byte[]> {
    static final int STEP_SECONDS = 360;

    private static final byte[] ACTION = Wire.header("public/action.avsc");
    private static final byte[] DECISION = Wire.header("private/decision.avsc");
    private static final byte[] POLICY = Wire.string("adaparl");
    private static final byte[] EXPLORED = Wire.string("explored"), LEARNT = Wire.string("learnt");
    /** The second branch of an Avro union. */
    private static final byte SOME = 2;
    private static final byte[][] STATE_NAMES =
            Stream.of("sleeping", "away", "working", "relaxed").map(Wire::string).toArray(byte[][]::new);
    private static final int AWAY = 1;
    private static final double LOWEST_FAHRENHEIT = 60, USUAL_OUTDOOR_CELSIUS = 10, SET_BACK_MARGIN = 1.2;
    /** The ends of each state's default comfortable range, in Celsius. An empty home has none. */
    private static final double[] COOLEST = inCelsius(63.1, Double.NaN, 65.5, 69.1),
            WARMEST = inCelsius(71.56, Double.NaN, 73.78, 74.86);

    private final Observation seen = new Observation();
    /** Only with sparse snapshots. Nothing replays the input, so a crash loses what they have learnt since. */
    private final Map<ByteBuffer, Learner> learners = new HashMap<>();
    private final int snapshotEvery;
    private Learner learner = new Learner();
    private final Snapshots snapshots = new Snapshots();
    private final ByteBuffer out = Wire.scratch();
    private final Noise noise;
    private ProcessorContext<byte[], byte[]> context;
    private KeyValueStore<byte[], byte[]> store;

    Decide(byte[] key, int snapshotEvery) {
        this.snapshotEvery = snapshotEvery;
        noise = new Noise(key);
    }

    @Override
    public void init(ProcessorContext<byte[], byte[]> context) {
        this.context = context;
        store = context.getStateStore(Main.STORE);
    }

    @Override
    public void process(Record<byte[], byte[]> record) {
        byte[] user = record.key();
        seen.read(user, record.value());
        if (snapshotEvery == 1) {
            snapshots.read(store.get(user), learner);
        } else {
            learner = learners.computeIfAbsent(ByteBuffer.wrap(user), this::restore);
        }
        long step = seen.time / (STEP_SECONDS * 1000L);
        if (step <= learner.lastStep) {
            return;
        }
        double reward = learner.lastStep == step - 1 ? reward() : Double.NaN;
        noise.start(user, step);
        learner.step(step, seen.state, reward, noise);
        if ((step + user[user.length - 1]) % snapshotEvery == 0) {
            store.put(user, snapshots.write(learner));
        }

        Wire.putSigned(out.clear().put(ACTION), user.length).put(user);
        Wire.putSigned(out, step);
        Wire.putSigned(out, seen.time).putDouble(LOWEST_FAHRENHEIT + learner.action);
        context.forward(new Record<>(user, Wire.written(out), seen.time), "actions");

        // A decision starts with an action's fields.
        Wire.putSigned(out.put(0, DECISION), 1).put(STATE_NAMES[seen.state]); // The state is known.
        out.put(record.value(), seen.labelStart, seen.labelLength);
        Wire.putOptional(out, reward);
        Wire.putOptional(out, learner.miBits);
        Wire.putOptional(out, learner.lambdaBits);
        double vote = vote(seen.state);
        Wire.putOptional(out, Double.isNaN(vote) ? seen.pmv : vote);
        Wire.putOptional(out, seen.energyKwh).put((byte) 0).put((byte) 0); // No quiz; not modelled.
        out.put(SOME).put(POLICY).put(SOME).put(learner.explored ? EXPLORED : LEARNT).putInt(0); // No zone or device.
        context.forward(new Record<>(user, Wire.written(out), seen.time), "decisions");
    }

    private Learner restore(ByteBuffer user) {
        var restored = new Learner();
        snapshots.read(store.get(user.array()), restored);
        return restored;
    }

    /** What the last action earned. An empty home earns by keeping near to the air outside. */
    private double reward() {
        if (learner.state != AWAY) {
            double vote = vote(learner.state);
            return Double.isNaN(vote) ? seen.reward : Math.abs(vote) <= 0.5 ? 1 : -1;
        }
        double outdoors = Double.isNaN(seen.outdoorCelsius) ? USUAL_OUTDOOR_CELSIUS : seen.outdoorCelsius;
        double cheapest = Math.min(Math.max(outdoors, celsius(Learner.FIRST_ALLOWED)), celsius(Learner.LAST_ALLOWED));
        return Math.abs(0.5 * (celsius(learner.action) - cheapest) / SET_BACK_MARGIN) <= 0.5 ? 1 : -1;
    }

    /** Where the room's temperature lies in a state's range, whose ends are at ±0.5. */
    private double vote(int state) {
        double middle = (COOLEST[state] + WARMEST[state]) / 2;
        return (seen.roomCelsius - seen.warmth[state] - middle) / (WARMEST[state] - COOLEST[state]);
    }

    private static double[] inCelsius(double... fahrenheit) {
        return DoubleStream.of(fahrenheit).map(degrees -> (degrees - 32) / 1.8).toArray();
    }

    private static double celsius(int action) {
        return (LOWEST_FAHRENHEIT + action - 32) / 1.8;
    }
}
