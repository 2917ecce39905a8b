package adaparl.peer;

import java.nio.ByteBuffer;

/** adaparl's snapshot of a user with no settings of their own: an Avro envelope around a postcard body. */
final class Snapshots {
    private static final int VERSION = 3;
    private static final byte NONE = 0, SOME = 1;
    private static final byte[] ENVELOPE = envelope();

    private final ByteBuffer body = Wire.scratch(), out = Wire.scratch();

    private static byte[] envelope() {
        ByteBuffer out = Wire.scratch().put(Wire.header("private/snapshot.avsc"));
        Wire.putSigned(out, VERSION).put(Wire.string("thermostat"));
        Wire.putSigned(out, Learner.STATES);
        Wire.putSigned(out, Learner.ACTIONS);
        return Wire.written(Wire.putSigned(out, Decide.STEP_SECONDS));
    }

    void read(byte[] snapshot, Learner learner) {
        Wire.require(snapshot != null, "a user who has a snapshot");
        ByteBuffer in = Wire.after(ENVELOPE, snapshot);
        Wire.require(Wire.signed(in) == in.remaining() && in.get() == SOME, "a user who has had a step");
        learner.lastStep = Wire.signed(in);
        learner.firstStep = Wire.signed(in);
        Wire.require(in.get() == 0 && in.get() == NONE, "one run of steps, and no settings");
        skipShape(in).asFloatBuffer().get(learner.q);
        learner.updates = Wire.unsigned(in.position(in.position() + Float.BYTES * Learner.CELLS));
        skipShape(in);
        for (int cell = 0; cell < Learner.CELLS; cell++) {
            learner.counts[cell] = (int) Wire.unsigned(in);
        }
        learner.total = (int) Wire.unsigned(in);
        learner.terms = in.getDouble();
        readAll(in, learner.growth.ages);
        readAll(in, learner.growth.values);
        Wire.require(in.get() == SOME, "a pending choice");
        learner.state = in.get();
        learner.action = in.get();
        learner.leakBits = Wire.optional(in);
        Wire.require(in.get() == NONE && in.get() == NONE, "no plan and no modelled house");
        Wire.require(in.get() == NONE && !in.hasRemaining(), "no settings of the home");
    }

    byte[] write(Learner learner) {
        Wire.putSigned(body.clear().put(SOME), learner.lastStep);
        Wire.putSigned(body, learner.firstStep).put((byte) 0).put(NONE);
        putShape().asFloatBuffer().put(learner.q);
        Wire.putUnsigned(body.position(body.position() + Float.BYTES * Learner.CELLS), learner.updates);
        putShape();
        for (int count : learner.counts) {
            Wire.putUnsigned(body, count);
        }
        Wire.putUnsigned(body, learner.total).putDouble(learner.terms);
        putAll(learner.growth.ages);
        putAll(learner.growth.values);
        body.put(SOME).put((byte) learner.state).put((byte) learner.action);
        if (Double.isNaN(learner.leakBits)) {
            body.put(NONE);
        } else {
            body.put(SOME).putDouble(learner.leakBits);
        }
        body.put(NONE).put(NONE).put(NONE);
        return Wire.written(Wire.putSigned(out.clear().put(ENVELOPE), body.position()).put(body.flip()));
    }

    private static ByteBuffer skipShape(ByteBuffer in) {
        Wire.require(in.get() == Learner.ACTIONS && Wire.unsigned(in) == Learner.CELLS, "a thermostat's table");
        return in;
    }

    private ByteBuffer putShape() {
        return Wire.putUnsigned(body.put((byte) Learner.ACTIONS), Learner.CELLS);
    }

    private static void readAll(ByteBuffer in, double[] numbers) {
        for (int index = 0; index < numbers.length; index++) {
            numbers[index] = in.getDouble();
        }
    }

    private void putAll(double[] numbers) {
        for (double number : numbers) {
            body.putDouble(number);
        }
    }
}
