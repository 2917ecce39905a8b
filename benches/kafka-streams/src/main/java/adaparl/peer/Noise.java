package adaparl.peer;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * The draws of pipeline/edge/src/key.rs: ChaCha12, seeded by a keyed BLAKE3 hash of the step and the user.
 *
 * <p>A choice needs one block of each, so both are written out here, with no allocation. The JDK has neither.
 */
final class Noise {
    private static final int[] BLAKE3_IV = {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A};
    private static final int[] BLAKE3_PERMUTATION = {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
    /** The chunk's start and end, the root, and a keyed hash. */
    private static final int BLAKE3_FLAGS = 1 | 2 | 8 | 16;
    private static final int[] CHACHA_CONSTANT = {0x61707865, 0x3320646E, 0x79622D32, 0x6B206574};
    private static final byte PURPOSE_CHOICE = 0;

    private final int[] key = new int[8], seed = new int[8], v = new int[16];
    private final ByteBuffer block = Wire.over(new byte[64]);
    private int[] message = new int[16], permuted = new int[16];
    private int drawn;

    Noise(byte[] secret) {
        Wire.over(secret).asIntBuffer().get(key);
    }

    void start(byte[] user, long step) {
        Wire.require(user.length <= 55, "an id of at most 55 bytes, which fits one block");
        Arrays.fill(block.array(), (byte) 0);
        hash(block.clear().put(PURPOSE_CHOICE).putLong(step).put(user).position());
        System.arraycopy(CHACHA_CONSTANT, 0, v, 0, 4);
        System.arraycopy(seed, 0, v, 4, 8);
        v[12] = v[13] = v[14] = v[15] = 0;
        for (int round = 0; round < 12; round += 2) {
            quarter(0, 4, 8, 12);
            quarter(1, 5, 9, 13);
            quarter(2, 6, 10, 14);
            quarter(3, 7, 11, 15);
            quarter(0, 5, 10, 15);
            quarter(1, 6, 11, 12);
            quarter(2, 7, 8, 13);
            quarter(3, 4, 9, 14);
        }
        drawn = 0;
    }

    /** As rand draws an f64. */
    double share() {
        return ((word() | word() << 32) >>> 11) * 0x1p-53;
    }

    /** As rand draws from a range, by Canon's method. */
    int below(int bound) {
        return (int) ((word() * bound + (word() * bound >>> 32)) >>> 32);
    }

    /** A choice takes four, and those are the ones that start as the constant. */
    private long word() {
        return Integer.toUnsignedLong(v[drawn] + CHACHA_CONSTANT[drawn++]);
    }

    private void hash(int length) {
        for (int index = 0; index < 16; index++) {
            message[index] = block.getInt(Integer.BYTES * index);
        }
        System.arraycopy(key, 0, v, 0, 8);
        System.arraycopy(BLAKE3_IV, 0, v, 8, 4);
        v[12] = v[13] = 0;
        v[14] = length;
        v[15] = BLAKE3_FLAGS;
        for (int round = 0; round < 7; round++) {
            int[] m = message;
            mix(0, 4, 8, 12, m[0], m[1]);
            mix(1, 5, 9, 13, m[2], m[3]);
            mix(2, 6, 10, 14, m[4], m[5]);
            mix(3, 7, 11, 15, m[6], m[7]);
            mix(0, 5, 10, 15, m[8], m[9]);
            mix(1, 6, 11, 12, m[10], m[11]);
            mix(2, 7, 8, 13, m[12], m[13]);
            mix(3, 4, 9, 14, m[14], m[15]);
            for (int index = 0; index < 16; index++) {
                permuted[index] = m[BLAKE3_PERMUTATION[index]];
            }
            message = permuted;
            permuted = m;
        }
        for (int index = 0; index < 8; index++) {
            seed[index] = v[index] ^ v[index + 8];
        }
    }

    private void mix(int a, int b, int c, int d, int x, int y) {
        v[d] = Integer.rotateRight(v[d] ^ (v[a] += v[b] + x), 16);
        v[b] = Integer.rotateRight(v[b] ^ (v[c] += v[d]), 12);
        v[d] = Integer.rotateRight(v[d] ^ (v[a] += v[b] + y), 8);
        v[b] = Integer.rotateRight(v[b] ^ (v[c] += v[d]), 7);
    }

    private void quarter(int a, int b, int c, int d) {
        v[d] = Integer.rotateLeft(v[d] ^ (v[a] += v[b]), 16);
        v[b] = Integer.rotateLeft(v[b] ^ (v[c] += v[d]), 12);
        v[d] = Integer.rotateLeft(v[d] ^ (v[a] += v[b]), 8);
        v[b] = Integer.rotateLeft(v[b] ^ (v[c] += v[d]), 7);
    }
}
