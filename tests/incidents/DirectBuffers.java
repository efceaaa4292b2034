// A JVM keeps every direct buffer that cacheFrame makes, while it compiles that again and again.
// Expect: -- leak => steady_growth cacheFrame
// Expect: -- => not steady_growth
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

public class DirectBuffers {
    static final List<ByteBuffer> KEPT = new ArrayList<>();

    static void cacheFrame(int most) {
        if (KEPT.size() < most)
            KEPT.add(ByteBuffer.allocateDirect(32768));
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int frame = 0; frame < 2000; frame++) {
            cacheFrame(arguments.length > 0 ? Integer.MAX_VALUE : 50);
            Thread.sleep(1);
        }
    }
}
