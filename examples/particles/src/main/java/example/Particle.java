package example;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A particle on a ring of cells, and the form in which it travels. A cell is 1 long. */
record Particle(int id, double position, double velocity) {
    static final int CELLS = 24;

    private static final int BYTES = Integer.BYTES + 2 * Double.BYTES;

    /** The position keeps counting past the end of the ring, so the cell is its remainder. */
    int cell() {
        return Math.floorMod((long) Math.floor(position), CELLS);
    }

    static byte[] encode(List<Particle> particles) {
        ByteBuffer bytes = ByteBuffer.allocate(Math.multiplyExact(particles.size(), BYTES));
        for (Particle particle : particles) {
            bytes.putInt(particle.id).putDouble(particle.position).putDouble(particle.velocity);
        }
        return bytes.array();
    }

    static List<Particle> decode(byte[] encoded) {
        ByteBuffer bytes = ByteBuffer.wrap(encoded);
        List<Particle> particles = new ArrayList<>();
        while (bytes.hasRemaining()) {
            particles.add(new Particle(bytes.getInt(), bytes.getDouble(), bytes.getDouble()));
        }
        return particles;
    }
}
