package adaparl.peer;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.avro.Schema;
import org.apache.avro.SchemaNormalization;

/** The pieces of Avro and postcard, straight on a buffer, so that a record makes no objects. NaN stands for null. */
final class Wire {
    private Wire() {}

    static ByteBuffer over(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    static ByteBuffer scratch() {
        return over(new byte[2048]);
    }

    static byte[] written(ByteBuffer out) {
        return Arrays.copyOf(out.array(), out.position());
    }

    /** What a record in Avro's single-object encoding starts with. */
    static byte[] header(String schemaFile) {
        try {
            Schema schema = new Schema.Parser().parse(Wire.class.getResourceAsStream("/" + schemaFile));
            long fingerprint = SchemaNormalization.parsingFingerprint64(schema);
            return written(scratch().put((byte) 0xC3).put((byte) 1).putLong(fingerprint));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** A reader of what follows `start` in `bytes`. */
    static ByteBuffer after(byte[] start, byte[] bytes) {
        require(Arrays.equals(start, 0, start.length, bytes, 0, start.length), "the schema and version we know");
        return over(bytes).position(start.length);
    }

    static void require(boolean holds, String expected) {
        if (!holds) {
            throw new IllegalArgumentException("expected " + expected);
        }
    }

    static long unsigned(ByteBuffer in) {
        long number = 0;
        for (int shift = 0; ; shift += 7) {
            byte next = in.get();
            number |= (long) (next & 0x7F) << shift;
            if (next >= 0) {
                return number;
            }
        }
    }

    static long signed(ByteBuffer in) {
        long zigzag = unsigned(in);
        return zigzag >>> 1 ^ -(zigzag & 1);
    }

    static double optional(ByteBuffer in) {
        if (in.get() == 0) {
            return Double.NaN;
        }
        double number = in.getDouble();
        require(Math.abs(number) < 1e6, "a finite number");
        return number;
    }

    static ByteBuffer putUnsigned(ByteBuffer out, long number) {
        for (; (number & ~0x7FL) != 0; number >>>= 7) {
            out.put((byte) (number | 0x80));
        }
        return out.put((byte) number);
    }

    static ByteBuffer putSigned(ByteBuffer out, long number) {
        return putUnsigned(out, number << 1 ^ number >> 63);
    }

    static ByteBuffer putOptional(ByteBuffer out, double number) {
        return Double.isNaN(number) ? out.put((byte) 0) : out.put((byte) 2).putDouble(number);
    }

    static byte[] string(String text) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        return written(putSigned(scratch(), bytes.length).put(bytes));
    }
}
