import axios from 'axios';
import axiosRetry from 'axios-retry';

const client = axios.create();
axiosRetry(client, {retries: 2, retryCondition: axiosRetry.isRetryableError, retryDelay: axiosRetry.exponentialDelay});

async function pay({port, token, kind, ref, amount}) {
  try {
    const response = await client.post(`http://127.0.0.1:${port}/relay/axios-retry-${kind}/payments`, {amount, description: ref}, {
      headers: {Authorization: `Bearer ${token}`},
    });
    return {paid: response.data.id ?? 'something', status: response.status};
  } catch (error) {
    return {status: error.response?.status, code: error.response?.data?.code, error: error.message};
  }
}
