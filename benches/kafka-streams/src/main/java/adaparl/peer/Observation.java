package adaparl.peer;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** One estimate, read into fields that are reused. */
final class Observation {
    private static final byte[] HEADER = Wire.header("private/observation.avsc");
    private static final int MEASURED = 0;

    long time;
    int state;
    /** Where the label's union lies in the record. A decision carries the same bytes. */
    int labelStart, labelLength;
    double reward, pmv, roomCelsius, outdoorCelsius, energyKwh;
    /** By state: how much warmer than their range the person likes it. */
    final float[] warmth = new float[Learner.STATES];

    void read(byte[] user, byte[] record) {
        ByteBuffer in = Wire.after(HEADER, record);
        int length = (int) Wire.signed(in), start = in.position();
        Wire.require(Arrays.equals(user, 0, user.length, record, start, start + length), "the user as the key");
        time = Wire.signed(in.position(start + length));
        Wire.require(Wire.signed(in) == 0, "an estimate");
        state = (int) Wire.signed(in);
        Wire.require(state >= 0 && state < Learner.STATES, "a thermostat's state");
        labelStart = in.position();
        int labelText = in.get() == 0 ? 0 : (int) Wire.signed(in);
        labelLength = in.position(in.position() + labelText).position() - labelStart;
        Wire.require(Wire.signed(in) == MEASURED, "measured feedback");
        reward = Wire.optional(in);
        Wire.require(!(Math.abs(reward) > 1), "a reward from -1 to 1");
        pmv = Wire.optional(in);
        roomCelsius = Wire.optional(in);
        outdoorCelsius = Wire.optional(in);
        energyKwh = Wire.optional(in);
        warmth[0] = in.getFloat();
        warmth[2] = in.getFloat();
        warmth[3] = in.getFloat();
    }
}
